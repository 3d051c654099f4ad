package main

import (
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/tutti/tutti/cmd/tutti/internal/launch"
)

// placementFlags declares the flags that say how many ranks a job has, and where. A command that has a default for
// the number applies it on [launch.ErrNoRanks].
func placementFlags(flags *pflag.FlagSet, job *launch.Job) {
	flags.FuncP("ranks", "n", "start `N` ranks (with hosts, the default is one for each slot)", func(text string) (err error) {
		if job.Ranks, err = strconv.Atoi(text); err == nil && job.Ranks == 0 {
			return errors.New("give a number from 1 to the ranks that you want") // 0 would mean the default
		}
		return err
	})
	flags.IntVar(&job.Nodes, "nodes", 0, "split this machine into `K` pretend nodes")
	flags.IntVar(&job.PerNode, "per-node", 0, "give every host `N` slots")
	hostFlags(flags, job)
}

// hostFlags declares those that name hosts, and say how to reach them.
func hostFlags(flags *pflag.FlagSet, job *launch.Job) {
	flags.StringArrayVar(&job.HostList, "hosts", nil, "run on the hosts in `LIST`, such as cn1,cn2:4 or cn[1-8]")
	flags.Func("hostfile", "run on the hosts in `FILE`", func(path string) error {
		// An unset $PBS_NODEFILE must not put the whole job on this machine.
		if job.Hostfile = path; path == "" {
			return errors.New("name a file")
		}
		return nil
	})
	flags.StringVar(&job.SSH, "ssh", "", "reach hosts with `COMMAND`, such as 'ssh -p 2222'")
	flags.DurationVar(&job.HostTimeout, "host-timeout", launch.UsualHostTimeout, "give up on a host that is silent for `TIME`")
}

// onHosts reports whether flags or an allocation put any rank of a job, which has been checked, on another machine.
func onHosts(job launch.Job) bool {
	hosts, _ := job.Hosts()
	here, _ := os.Hostname()
	return job.Nodes == 0 && slices.ContainsFunc(hosts, func(host string) bool { return host != here })
}
