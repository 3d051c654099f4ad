package bootstrap

import (
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/testbed"
)

const secretVariable = "BOOTSTRAP_TEST_SECRET"

// split returns a secret, and a command that runs the calling test again with the same one.
// In that second process the command is nil.
func split(t *testing.T) (secret string, other *exec.Cmd) {
	secret, inOther := os.LookupEnv(secretVariable)
	if !inOther {
		secret = launcher.NewSecret()
		other = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		other.Env = append(testbed.Environ(), secretVariable+"="+secret)
	}
	return secret, other
}

func testDeath(t *testing.T, victim int, want string) {
	secret, other := split(t)
	job := jobWithKey(t, 2, secret)
	if other == nil {
		job[victim].Enter = func(*Job) ([]byte, error) { return nil, syscall.Kill(os.Getpid(), syscall.SIGKILL) }
		t.Fatal(<-arrive(t, job[victim])[0])
	}
	survivor := arrive(t, job[1-victim])
	_ = other.Run() // it is killed
	wantFailure(t, survivor, fault.ErrLost, want)
}

func TestRankThatDiesInStartUpIsNamed(t *testing.T) { testDeath(t, 1, "rank 1 left during start-up") }
func TestRootThatDiesInStartUpIsNamed(t *testing.T) { testDeath(t, 0, "rank 0 ended during start-up") }

// Another user's ranks look for a socket of another name. This one is told the right name, and the secret.
func TestCreatorHangsUpOnAnotherUser(t *testing.T) {
	testbed.Root(t)
	secret, other := split(t)
	r := newRendezvous(t, 0, secret, secret)
	if other == nil {
		if err := syscall.Setuid(testbed.Stranger); err != nil {
			t.Fatal(err)
		}
		conn, err := net.DialUnix("unix", nil, r.address)
		if err != nil {
			t.Fatal(err)
		}
		if (dial.Identity{Secret: r.secret, ID: 1}).Prove(t.Context(), conn, creatorID) == nil {
			t.Fatal("the creator answered")
		}
		return
	}
	if err := r.arrive(t.Context()); err != nil {
		t.Fatal(err)
	}
	if out, err := other.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
