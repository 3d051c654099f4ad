package launch

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/tutti/tutti/internal/launcher"
)

// A plan is a checked job, reduced to what one machine must do. It holds the job key, so it travels by pipe and is
// never printed.
type plan struct {
	Host           string // as listed; empty if none were
	Args           []string
	Env            []string // changes to the machine's environment; once settled, all of it but the rank
	Ranks          []rankPlan
	Bind           Binding
	CPUsPerRank    int
	TagOutput      bool
	KeepGoing      bool
	Size, MinRanks int // of the whole job
	Explains       bool
	Path           string // of the program, once settled

	// The rest is for an agent.
	Relayed     bool
	Dir         string
	Root        string // the socket at which the host's ranks look for rank 0; empty if the job has one host
	OneOutput   bool   // stdout and stderr lead to the same place
	HostTimeout time.Duration
}

// where follows the name of a rank or a process.
func (p *plan) where() string {
	if p.Host == "" {
		return ""
	}
	return " on " + p.Host
}

func (p *plan) hasRankZero() bool { return p.Ranks[0].Rank == 0 }

type rankPlan struct {
	Rank int
	Node string // empty: the machine is the node
	CPUs []int  // once settled; none: not bound
}

// leastHostTimeout is a few of a link's beats.
const leastHostTimeout = 2 * time.Second

// plans returns a plan for each host of the placement, or else one for this machine.
func (job Job) plans() (placement, []*plan, error) {
	pl, err := job.place()
	if err != nil {
		return pl, nil, err
	}
	env, err := job.environment(pl)
	if err != nil {
		return pl, nil, err
	}
	if err := job.checkBinding(); err != nil {
		return pl, nil, err
	}
	if job.HostTimeout != 0 && job.HostTimeout < leastHostTimeout {
		return pl, nil, fmt.Errorf("--host-timeout is %v; give at least %v", job.HostTimeout, leastHostTimeout)
	}
	if job.MinRanks < 0 || job.MinRanks > pl.size {
		return pl, nil, fmt.Errorf("--min-ranks is %d; give a number from 1 to the job's %d ranks", job.MinRanks, pl.size)
	}
	whole := plan{
		Args: job.Command, Env: append(env, sizeVar+"="+strconv.Itoa(pl.size), keyVar+"="+launcher.NewSecret()),
		Ranks: make([]rankPlan, pl.size), Bind: job.Bind, CPUsPerRank: job.CPUsPerRank, TagOutput: job.TagOutput,
		KeepGoing: job.KeepGoing || job.MinRanks > 0, Size: pl.size, MinRanks: job.MinRanks,
		Explains: job.Explains, HostTimeout: cmp.Or(job.HostTimeout, UsualHostTimeout),
	}
	for rank := range whole.Ranks {
		whole.Ranks[rank].Rank = rank
		if job.Nodes > 0 {
			whole.Ranks[rank].Node = strconv.Itoa(rank * job.Nodes / pl.size)
		}
	}
	if pl.hosts == nil {
		return pl, []*plan{&whole}, nil
	}

	var plans []*plan
	for _, h := range pl.hosts {
		p := whole
		p.Host, p.Env = h.Name, append(slices.Clip(whole.Env), hostVar+"="+h.Name)
		if pl.allocated { // as under srun, Slurm's nodes are nodes even where they share a machine
			p.Env = append(p.Env, nodeVar+"="+h.Name)
		}
		if len(pl.hosts) > 1 { // all users can see a socket's name, so none tells of another
			p.Root = "@tutti/" + rand.Text()
			p.Env = append(p.Env, rootVar+"="+p.Root)
		}
		p.Ranks, whole.Ranks = whole.Ranks[:h.Slots], whole.Ranks[h.Slots:]
		plans = append(plans, &p)
	}
	return pl, plans, nil
}

// settle fills in what depends on the machine that calls it. An error comes with the status to exit with.
func (p *plan) settle() (status int, err error) {
	if err := p.bind(); err != nil {
		return statusBadJob, err
	}
	p.Env = overlay(os.Environ(), p.Env)
	p.Env = overlay(p.Env, []string{launcher.Supersede(p.Env)})
	p.Path, status, err = findProgram(p.Args, p.Env)
	return status, err
}
