package launcher

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// An Identity is a process's place in its job.
type Identity struct {
	Rank, Size int
	Key        Key // if it is zero, rank 0 makes one and the launcher shares it
	Launcher   Launcher
	StartedBy  string // names the launcher

	Node       string        // the launcher's name for this rank's node, if it has one
	OneMachine bool          // all ranks are known to be in one network namespace
	Patience   time.Duration // how far apart the ranks may start, if further than usual
}

// A starter is a kind of launcher, as the environment shows it.
type starter struct {
	name string
	// The variables that give a process its place. The launcher is seen if any of them says so.
	variables []string
	seen      func() bool
	join      func(context.Context, *config.Settings) (Identity, error)
}

// starters is in order of preference, for a launcher that shows as several.
var starters = []*starter{&own, &pmixServer, &pmiServer, &masterVariables, &slurmStep, &unknownLauncher}

// Name returns the name of the launcher that started this process as a rank, or "".
func Name(s *config.Settings) string {
	if found, _ := innermost(s); found != nil {
		return found.name
	}
	return ""
}

// Identify finds the process's place. One that was started alone is a job of one. It clears the settings that an outer
// `tutti run` has left, and that do not hold for this job.
func Identify(ctx context.Context, s *config.Settings) (Identity, error) {
	found, inStep := innermost(s)
	if found == nil {
		return alone(), nil
	}
	if found != &own && own.seen() {
		s.Root, s.Host = "", ""
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.StartTimeout, config.UsualStart))
	defer cancel()
	id, err := found.join(ctx, s)
	if err != nil {
		return id, err
	}
	if id.StartedBy = cmp.Or(id.StartedBy, found.name); inStep {
		id.Node = os.Getenv("SLURMD_NODENAME")
	}
	return id, markJoined()
}

func alone() Identity {
	id := Hosted(0, 1, func([]byte, Operation) error { return nil })
	id.OneMachine, id.StartedBy = true, ""
	return id
}

// number returns the value of a variable, or -1.
func number(name string) int {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		return -1
	}
	return n
}

func isSet(name string) bool { return os.Getenv(name) != "" }

// foreignSizes are the variables in which launchers say how many processes they started.
var foreignSizes = []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "PALS_LOCAL_SIZE", "JSM_NAMESPACE_SIZE", "MP_PROCS"}

func foreignSize() string {
	for _, name := range foreignSizes {
		if number(name) > 1 {
			return fmt.Sprint(name, "=", number(name))
		}
	}
	return ""
}

// unknownLauncher keeps N ranks from running as N jobs of one.
var unknownLauncher = starter{
	name: "an unknown launcher", variables: foreignSizes,
	seen: func() bool { return foreignSize() != "" },
	join: func(context.Context, *config.Settings) (Identity, error) {
		return Identity{}, fault.Argument("%s comes from a launcher that offers neither PMI nor PMIx; start the job with `tutti run`, "+
			"or set TUTTI_RANK, TUTTI_SIZE, TUTTI_ROOT and TUTTI_JOB_KEY", foreignSize())
	},
}
