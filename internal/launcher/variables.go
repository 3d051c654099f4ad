package launcher

import (
	"context"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// slowStart is how long ranks that nothing starts together may take, as while a container's image is pulled.
const slowStart = 15 * time.Minute

// rankVariables names, for errors, the variables that a rank and the job's size came from.
type rankVariables struct{ rank, size string }

var (
	ownVariables   = rankVariables{"TUTTI_RANK", "TUTTI_SIZE"}
	torchVariables = rankVariables{"RANK", "WORLD_SIZE"}
)

var own = starter{
	name: "tutti run or TUTTI_RANK", variables: []string{"TUTTI_RANK", "TUTTI_SIZE", "TUTTI_JOB_KEY"},
	seen: func() bool { return isSet("TUTTI_RANK") || isSet("TUTTI_SIZE") },
	join: func(_ context.Context, s *config.Settings) (Identity, error) {
		switch {
		case s.Rank < 0 || s.Size == 0:
			return Identity{}, fault.Argument("only one of TUTTI_RANK and TUTTI_SIZE is set; set both, or start the job with `tutti run`")
		case s.Rank >= s.Size:
			return Identity{}, fault.Argument("TUTTI_RANK=%d must be below TUTTI_SIZE=%d", s.Rank, s.Size)
		case s.Root == "":
			return ownVariables.join(s.Rank, s.Size, s.JobKey)
		}
		return ownVariables.join(s.Rank, s.Size, s.JobKey, s.Root)
	},
}

// masterVariables is the convention of PyTorch and of Kubernetes' training operators.
var masterVariables = starter{
	name: "RANK and WORLD_SIZE", variables: []string{"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"},
	// A batch script often sets all but RANK, for the ranks of a launcher to derive.
	seen: func() bool {
		if isSet("RANK") {
			return isSet("WORLD_SIZE") && (isSet("TUTTI_JOB_KEY") || !repeatsLauncher())
		}
		return isSet("WORLD_SIZE") && isSet("MASTER_ADDR") && !isSet("SLURM_JOB_ID") && foreignSize() == ""
	},
	join: func(_ context.Context, s *config.Settings) (Identity, error) {
		rank, size, host, port := number("RANK"), number("WORLD_SIZE"), strings.Trim(os.Getenv("MASTER_ADDR"), "[]"), number("MASTER_PORT")
		switch {
		case rank < 0 || rank >= size:
			return Identity{}, fault.Argument("RANK=%q must be a number from 0, below WORLD_SIZE=%q", os.Getenv("RANK"), os.Getenv("WORLD_SIZE"))
		case s.Root != "" || size == 1:
			return torchVariables.join(rank, size, s.JobKey, s.Root)
		case host == "" || port < 1 || port > 65534:
			return Identity{}, fault.Argument("WORLD_SIZE=%d needs MASTER_ADDR and MASTER_PORT, where rank 0 can listen", size)
		}
		// Another library of the program may hold the port itself.
		return torchVariables.join(rank, size, s.JobKey, net.JoinHostPort(host, strconv.Itoa(port)), net.JoinHostPort(host, strconv.Itoa(port+1)))
	},
}

// repeatsLauncher reports whether a wrapper has only copied RANK and WORLD_SIZE from a launcher, which needs no key.
func repeatsLauncher() bool {
	for rank, size := range map[string]string{
		"SLURM_PROCID": "SLURM_STEP_NUM_TASKS", "PMI_RANK": "PMI_SIZE", "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE",
	} {
		if os.Getenv(rank) == os.Getenv("RANK") && os.Getenv(size) == os.Getenv("WORLD_SIZE") {
			return true
		}
	}
	return false
}

func (v rankVariables) join(rank, size int, secret string, roots ...string) (id Identity, err error) {
	if size == 1 {
		return alone(), nil
	}
	id = Identity{Rank: rank, Size: size, OneMachine: len(roots) == 0}
	if id.Key, err = KeyFrom(secret); len(roots) > 0 && !strings.HasPrefix(roots[0], "@") {
		id.Patience = slowStart
	}
	client := newRootClient(id, rank == 0, roots...)
	client.from, id.Launcher = v, client
	return id, err
}
