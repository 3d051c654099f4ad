package launch

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/hostfile"
)

// usualSSH asks for no terminal, which would alter the bytes. The time-out lets ssh name the address that it tried.
const usualSSH = "ssh -T -o ConnectTimeout=10 --"

// A route is a way to start an agent.
type route struct {
	name    string
	command []string
	cure    string // for when it fails
	queues  bool   // it may have to wait its turn, for any length of time
}

func (job Job) routeTo(ctx context.Context, h hostfile.Host, allocated bool, self string) route {
	switch {
	case allocated:
		return bySrun(h, self)
	case isLocal(ctx, h):
		return route{name: "its agent", command: []string{ownProgram, agentName}, cure: "check this machine's limits"}
	}
	return bySSH(job.SSH, h, self)
}

// bySSH gives the remote shell nothing to read but this program's path. A host's name never starts with a dash.
func bySSH(ssh string, h hostfile.Host, self string) route {
	destination := strings.TrimPrefix(h.User+"@"+h.Name, "@")
	return route{
		name:    "ssh",
		command: []string{"/bin/sh", "-c", cmp.Or(ssh, usualSSH) + ` "$@"`, "sh", destination, "exec " + quote(self) + " " + agentName},
		cure:    fmt.Sprintf("check that `%s %s true` works, and asks no question", cmp.Or(ssh, "ssh"), destination),
	}
}

// quote serves csh and fish as well as sh.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// bySrun makes a step for each node, since the tasks of one step cannot each have a stdin. The agent gets all of the
// job's CPUs there, to share out, and its output passes without waiting for a newline.
func bySrun(h hostfile.Host, self string) route {
	return route{
		name: "srun", queues: true,
		command: []string{
			"srun", "--nodelist=" + h.Name, "--nodes=1", "--ntasks=1", "--ntasks-per-node=1", "--overlap", "--whole",
			"--cpu-bind=none", "--mpi=none", "--export=ALL", "--unbuffered", "--job-name=tutti", self, agentName,
		},
		cure: "check that the allocation is still there, or name hosts for ssh with --hosts",
	}
}

// isLocal reports whether a host is this machine, as this user. In doubt it is not, and ssh finds out.
func isLocal(ctx context.Context, h hostfile.Host) bool {
	if h.User != "" {
		return false
	}
	own, _ := os.Hostname()
	short, _, _ := strings.Cut(own, ".")
	if slices.ContainsFunc([]string{"localhost", own, short}, func(name string) bool { return strings.EqualFold(name, h.Name) }) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	named, _ := net.DefaultResolver.LookupIP(ctx, "ip", h.Name)
	attached, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(attached, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && slices.ContainsFunc(named, subnet.IP.Equal)
	})
}
