package launch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/hostfile"
)

// maxRanks keeps a slip of the finger from filling the process table.
const maxRanks = 4096

// ErrNoRanks means that neither a job's Ranks nor its hosts say how many ranks it has.
var ErrNoRanks = fmt.Errorf("the number of ranks is missing; give it before the program, from 1 to %d, "+
	"as in: tutti run -n 4 ./prog", maxRanks)

// A placement says where a job's ranks run.
type placement struct {
	size      int
	hosts     []hostfile.Host // in rank order, each with as many slots as it has ranks; none: all run here
	allocated bool            // the hosts are Slurm's
}

func (job Job) place() (pl placement, err error) {
	if job.PerNode < 0 || job.PerNode > maxRanks {
		return pl, fmt.Errorf("cannot start %d ranks a node; give --per-node a number from 1 to %d", job.PerNode, maxRanks)
	}
	if pl.hosts, err = job.listedHosts(); err != nil {
		return pl, err
	}
	if pl.hosts == nil && job.Nodes == 0 {
		if pl.hosts, err = allocation(); err != nil {
			return pl, err
		}
		pl.allocated = pl.hosts != nil
	}
	slots, firm := job.PerNode*max(1, job.Nodes), job.PerNode > 0
	if pl.hosts != nil {
		slots = 0
		for i, h := range pl.hosts {
			pl.hosts[i].Slots = cmp.Or(job.PerNode, h.Slots, 1)
			// Unless it was asked for a number of tasks, Slurm's counts are only its guess.
			slots, firm = slots+pl.hosts[i].Slots, firm || h.Slots > 0 && !pl.allocated
		}
	}

	switch pl.size = cmp.Or(job.Ranks, slots); {
	case pl.size == 0:
		return pl, ErrNoRanks
	case pl.size < 0 || pl.size > maxRanks:
		return pl, fmt.Errorf("cannot start %d ranks; give -n a number from 1 to %d", pl.size, maxRanks)
	case job.Nodes < 0 || job.Nodes > pl.size:
		return pl, fmt.Errorf("cannot split %d ranks into %d nodes; give --nodes a number from 1 to %[1]d", pl.size, job.Nodes)
	case pl.size > slots && firm:
		return pl, fmt.Errorf("%d ranks do not fit in %d slots; lower -n, or allow more with --per-node", pl.size, slots)
	case pl.size > slots:
		spread(pl.hosts, pl.size)
	}
	pl.hosts = fill(pl.hosts, pl.size)
	return pl, nil
}

// OnEachHost returns a job of one rank for each listed host, so that a host that is down holds up no other.
func (job Job) OnEachHost() (jobs []Job, _ error) {
	hosts, err := job.listedHosts()
	for _, h := range hosts {
		job.Ranks, job.Hostfile, job.HostList = 1, "", []string{strings.TrimPrefix(h.User+"@"+h.Name, "@")}
		jobs = append(jobs, job)
	}
	return jobs, err
}

func (job Job) listedHosts() ([]hostfile.Host, error) {
	switch {
	case job.HostList == nil && job.Hostfile == "":
		return nil, nil
	case job.Nodes != 0:
		return nil, errors.New("--nodes splits this machine, and does not go with a list of hosts; drop one of them")
	case job.HostList == nil:
		return hostfile.Read(job.Hostfile)
	case job.Hostfile != "":
		return nil, errors.New("both --hosts and --hostfile name the hosts; drop one of them")
	}
	hosts, err := hostfile.Parse(strings.Join(job.HostList, ","))
	if err != nil {
		return nil, fmt.Errorf("--hosts: %w", err)
	}
	return hosts, nil
}

// spread shares slots out evenly. The first hosts get what is left over.
func spread(hosts []hostfile.Host, slots int) {
	for i := range hosts {
		hosts[i].Slots = (slots + len(hosts) - 1 - i) / len(hosts)
	}
}

// fill gives ranks to one host after the other, and drops the hosts and the slots that get none.
func fill(hosts []hostfile.Host, ranks int) []hostfile.Host {
	for i := range hosts {
		hosts[i].Slots = min(hosts[i].Slots, ranks)
		ranks -= hosts[i].Slots
	}
	return slices.DeleteFunc(hosts, func(h hostfile.Host) bool { return h.Slots == 0 })
}

// Hosts checks the job, all but its command and what only another host can tell, and returns the host of each rank.
// It starts nothing.
func (job Job) Hosts() ([]string, error) {
	pl, plans, err := job.plans()
	if err != nil {
		return nil, err
	}
	var hosts []string
	if pl.hosts != nil {
		for _, h := range pl.hosts {
			hosts = append(hosts, slices.Repeat([]string{h.Name}, h.Slots)...)
		}
		return hosts, nil
	}
	if err := plans[0].bind(); err != nil {
		return nil, err
	}
	here, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("cannot read this machine's name: %w", err)
	}
	for _, r := range plans[0].Ranks {
		hosts = append(hosts, strings.TrimSuffix(here+"/"+r.Node, "/"))
	}
	return hosts, nil
}
