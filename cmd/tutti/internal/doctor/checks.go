package doctor

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/launcher/pmix"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/topo"
	"github.com/tutti/tutti/mpool"
)

func (c *checker) launcher(context.Context) {
	switch {
	case c.id.Size > 1:
		c.say(OK, "%d ranks, started by %s", c.id.Size, c.id.StartedBy)
	case c.id.Size == 1:
		c.say(OK, "none: a program started like this is a job of one")
	}
	if version, err := pmix.Load(); err != nil {
		c.say(Note, "no PMIx, which Open MPI's mpirun and srun --mpi=pmix need: %v", err)
	} else {
		version, _, _ = strings.Cut(version, " (")
		c.say(OK, "%s is there for launchers that need it", version)
	}
	if _, err := exec.LookPath("ssh"); err != nil && c.id.Size == 1 {
		c.say(Note, "no ssh, which tutti run --hosts needs; install OpenSSH's client")
	}
}

func (c *checker) givenSettings(context.Context) {
	for _, setting := range config.Table {
		value, chosen := c.settings.Chosen[setting.Name]
		if !chosen {
			continue
		}
		origin := ""
		if os.Getenv(setting.Name) == "" {
			origin = ", from " + c.settings.Site
		}
		if err := c.try(setting.Name); err != nil {
			c.say(Problem, "%s=%s%s: %s", setting.Name, value, origin, strings.TrimPrefix(err.Error(), setting.Name+": "))
		} else {
			c.say(OK, "%s=%s%s", setting.Name, value, origin)
		}
	}
	for _, warning := range c.settings.Warnings {
		c.say(Note, "%s", warning)
	}
}

// try does what Init does with a setting that package config takes on trust, and that no other check uses.
func (c *checker) try(setting string) (err error) {
	switch {
	case setting == "TUTTI_ALGORITHM":
		_, err = rules.InForce(c.settings.Algorithms, "")
	case setting == "TUTTI_RULES" && c.id.Rank == 0: // no other rank reads it
		_, err = rules.InForce("", c.settings.Rules)
	}
	return err
}

func (c *checker) cpus(context.Context) {
	ids, err := topo.Allowed()
	if err != nil {
		c.say(Problem, "%v", err)
		return
	}
	cores, caches, memories := map[int]bool{}, map[int]bool{}, map[int]bool{}
	for _, cpu := range topo.Describe(ids) {
		cores[cpu.Core], caches[cpu.Cache], memories[cpu.NUMA] = true, true, true
	}
	c.say(OK, "bound to %s (cores: %d, caches: %d, NUMA nodes: %d), with %s kernels",
		topo.FormatList(ids), len(cores), len(caches), len(memories), kernel.Level())
	if quota := topo.Quota(); quota < float64(len(ids)) {
		c.say(Note, "the cgroup allows the time of only %.1f CPUs; raise its quota, or start no more ranks than that", quota)
	}
}

func (c *checker) sharedMemory(context.Context) {
	size, usable := c.node.Ranks*c.settings.ShmPerRank, false
	var failures []error
	for _, backing := range c.settings.Backings {
		segment, err := mpool.Create(mpool.Config{
			Backings: []string{backing}, Pools: []mpool.PoolConfig{{Name: "trial", Size: size}},
		})
		if err == nil {
			err = segment.Close()
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		usable = true
		c.say(OK, "%s holds the %s of %d rank(s)%s", backing, config.FormatSize(size), c.node.Ranks, room(backing))
	}
	for _, err := range failures {
		c.say(problemUnless(usable), "%v", err)
	}
	for _, limit := range memoryLimits() {
		c.say(Note, "%s; Alloc and large jobs may need more", limit)
	}
}

func problemUnless(harmless bool) State {
	if harmless {
		return Note
	}
	return Problem
}

func (c *checker) singleCopy(context.Context) {
	pays, err := node.SingleCopyPays()
	switch scope := ptraceScope(); {
	case c.settings.SingleCopy == "off":
		c.say(OK, "off, as TUTTI_SINGLE_COPY says")
	case err != nil:
		c.say(Note, "process_vm_readv fails (%v), so large blocks are copied twice; in a container, allow SYS_PTRACE", err)
	case scope == "3" || scope > "0" && os.Geteuid() != 0:
		c.say(Note, "kernel.yama.ptrace_scope is %s, so large blocks are copied twice; set it to 0", scope)
	case pays || c.settings.SingleCopy == "on":
		c.say(OK, "allowed, and used")
	default:
		c.say(OK, "allowed, but slower here than two copies")
	}
}

func (c *checker) mpi(ctx context.Context) {
	libraries := mpilib.Find(ctx)
	for _, l := range libraries {
		if l.Family == "" {
			c.say(Note, "%s is of an unknown MPI, which Tutti serves only if it has Open MPI's, MPICH's or the standard ABI", l.Launcher)
		} else {
			c.say(OK, "%s %s, started by %s", l.Family, l.Version, l.Launcher)
		}
	}
	if len(libraries) == 0 {
		c.say(OK, "no mpiexec is on PATH; Go programs need none")
	} else if path, err := c.FindPreload(); err != nil {
		c.say(Note, "tutti mpi cannot work: %v", err)
	} else {
		c.say(OK, "tutti mpi preloads %s", path)
	}
}
