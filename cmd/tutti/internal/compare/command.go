package compare

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/mpilib"
)

// command returns the launcher's arguments, up to the program, and its variables. Unless the set-up says otherwise,
// ranks are bound to cores where they fit, as Tutti's are.
func (s Setup) command(ranks, cpus int) (args, env []string, err error) {
	var hosts []string
	if s.Hosts != nil {
		if hosts, err = s.Hosts(ranks); err != nil {
			return nil, nil, err
		}
	}
	fits := hosts != nil || ranks <= cpus
	args, hostFlag := []string{"-n", strconv.Itoa(ranks)}, "-hosts"
	switch s.Library.Family {
	case mpilib.OpenMPI:
		if hostFlag = "--host"; !s.has("-oversubscribe") {
			args = append(args, "--oversubscribe") // it counts cores, where there may be two CPUs to each
		}
		if !s.has("-bind-to") {
			args = append(args, "--bind-to", map[bool]string{true: "core:overload-allowed", false: "none"}[fits])
		}
		for _, entry := range slices.Concat(s.Env, os.Environ()) { // other hosts get only what is named
			if name, _, _ := strings.Cut(entry, "="); hosts != nil && (slices.Contains(s.Env, entry) || strings.HasPrefix(name, "TUTTI_")) {
				args = append(args, "-x", name)
			}
		}
	case mpilib.MPICH:
		if fits && !s.has("-bind-to") {
			args = append(args, "-bind-to", "core")
		}
	case mpilib.IntelMPI: // binds by itself
		if env = []string{"I_MPI_ROOT=" + s.Library.Prefix()}; !fits {
			env = append(env, "I_MPI_WAIT_MODE=1", "I_MPI_THREAD_YIELD=1", "I_MPI_SPIN_COUNT=1")
		}
	}
	if hosts != nil {
		args = append(args, hostFlag, slots(hosts))
	}
	return slices.Concat(args, s.Flags, s.Wrapper), append(env, s.Env...), nil
}

// slots writes each rank's host as a list such as a:2,b:2.
func slots(hosts []string) string {
	var list []string
	for len(hosts) > 0 {
		n := 1
		for n < len(hosts) && hosts[n] == hosts[0] {
			n++
		}
		list, hosts = append(list, fmt.Sprintf("%s:%d", hosts[0], n)), hosts[n:]
	}
	return strings.Join(list, ",")
}
