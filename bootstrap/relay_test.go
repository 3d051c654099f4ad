package bootstrap

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
)

// overTCP returns a job whose root has a port on loopback.
func overTCP(t *testing.T, size int) (job []Config, port int) {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer free.Close()
	return jobAt(t, size, launcher.NewSecret(), free.Addr().String()), free.Addr().(*net.TCPAddr).Port
}

func TestTheRootHasOneConnectionFromAHost(t *testing.T) {
	job, port := overTCP(t, 40)
	job[0].Enter = func(*Job) ([]byte, error) {
		table, err := os.ReadFile("/proc/net/tcp")
		established := regexp.MustCompile(fmt.Sprintf(`: \w+:%04X \S+ 01 `, port))
		if n := len(established.FindAll(table, -1)); n != 2 {
			t.Errorf("it has %d, want its own and a relay's", n)
		}
		return nil, err
	}
	for range 2 { // a job may start again at once
		wantSuccess(t, arrive(t, job...))
	}
}

func TestRanksBehindARelayHearWhoIsMissing(t *testing.T) {
	job, _ := overTCP(t, 6)
	for rank := range job {
		job[rank].Timeout = time.Second
	}
	wantFailure(t, arrive(t, job[:5]...), fault.ErrLost, "rank 5")
}
