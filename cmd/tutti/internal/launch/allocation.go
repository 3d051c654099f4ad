package launch

import (
	"fmt"
	"os"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/hostfile"
	"github.com/tutti/tutti/internal/launcher/slurm"
)

// allocation returns the nodes that Slurm has granted, with a slot for each task. It returns none outside an
// allocation, and none to a task of srun or a rank, whose share is on its own node.
func allocation() ([]hostfile.Host, error) {
	nodes, tasks := os.Getenv("SLURM_JOB_NODELIST"), os.Getenv("SLURM_TASKS_PER_NODE")
	if nodes == "" || tasks == "" || slurm.InStep() || os.Getenv(RankVar) != "" {
		return nil, nil
	}
	names, err := slurm.Hosts(nodes)
	if err != nil {
		return nil, fmt.Errorf("SLURM_JOB_NODELIST: %w; name the nodes with --hosts", err)
	}
	counts, err := slurm.Counts(tasks)
	if err != nil || len(counts) != len(names) {
		return nil, fmt.Errorf("SLURM_TASKS_PER_NODE=%s is not a count for each of %s; name the nodes with --hosts", tasks, nodes)
	}
	hosts := make([]hostfile.Host, len(names))
	for i, name := range names {
		hosts[i] = hostfile.Host{Name: name, Slots: counts[i]}
	}
	return hosts, nil
}
