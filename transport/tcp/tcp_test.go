package tcp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/network/dial/dialtest"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/conformance"
)

const silence = 2 * time.Second

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a rank on loopback that looks its peers up in ports, and enters its own port there.
func open(t *testing.T, net string, rank int, ports []int) network.Listening {
	host, err := dial.Local(t.Context(), dial.Config{Name: fmt.Sprint("cn", rank), Net: net})
	check(t, err)
	one, err := builtin.TCP.Open(network.TCPConfig{
		Rank: rank, Size: len(ports), Secret: []byte("secret"), Host: host, Silence: silence,
		Locate: func(_ context.Context, rank int) (dial.Endpoint, error) {
			if ports[rank] == 0 {
				return dial.Endpoint{}, errors.New("nobody knows")
			}
			return dial.Endpoint{Host: fmt.Sprint("cn", rank), Addresses: host.Addresses, Port: ports[rank]}, nil
		},
	})
	check(t, err)
	t.Cleanup(func() { check(t, one.Close()) })
	ports[rank] = one.Port()
	return one
}

func start(t *testing.T, net string, size int) *conformance.Job {
	ports, ranks := make([]int, size), make([]network.Transport, size)
	for rank := range ranks {
		ranks[rank] = open(t, net, rank, ports)
	}
	return conformance.Start(t, ranks)
}

const echoVariable = "TCP_TEST_ECHO"

// TestEchoProcess is rank 1 for withEcho. It sends back the first message, and then makes no more calls.
func TestEchoProcess(t *testing.T) {
	if os.Getenv(echoVariable) == "" {
		t.Skip("runs only as a part of other tests")
	}
	ports := make([]int, 2) // it cannot locate rank 0, and need not
	j := conformance.Start(t, []network.Transport{nil, open(t, "127.0.0.1", 1, ports)})
	fmt.Println(ports[1])
	r := j.Receive(1, network.Any, 1, 0, 1<<20)
	j.Succeed(r)
	j.Succeed(j.Send(1, 0, 1, 0, r.Data[:r.Length]))
	fmt.Println(r.Length)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// withEcho returns a job whose rank 1 is a process, and a function that waits until that has sent its echo.
func withEcho(t *testing.T) (j *conformance.Job, echo *os.Process, echoed func()) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestEchoProcess$")
	cmd.Env = append(testbed.Environ(), echoVariable+"=1")
	_, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the context kills it
	number := func() (n int) {
		_, err := fmt.Fscanln(out, &n)
		check(t, err)
		return n
	}
	ports := []int{0, number()}
	return conformance.Start(t, []network.Transport{open(t, "127.0.0.1", 0, ports), nil}), cmd.Process, func() { number() }
}

func TestDeathFailsRequestsButNotWhatWasSent(t *testing.T) {
	t.Parallel()
	j, echo, echoed := withEcho(t)
	text := conformance.Text(1, 10_000)
	j.Succeed(j.Send(0, 1, 1, 0, text))
	echoed()
	send, receive, unnamed := j.Send(0, 1, 1, 1, make([]byte, 80<<20)), j.Receive(0, 1, 2, 0, 0), j.Receive(0, network.Any, 3, 0, 0)
	check(t, echo.Kill())

	j.Blames(send, 1, fault.ErrLost, "rank 1 on cn1 died")
	j.Blames(receive, 1, fault.ErrLost, "rank 1 on cn1 died")
	j.Expect(j.Receive(0, 1, 1, 0, len(text)), text)
	if failed, _ := j.Ranks[0].(network.Network).Gone(9, 1); !failed || unnamed.Done.Load() {
		t.Error("the death is not on record, or has ended a receive from any")
	}
}

// stop stops a process for a time.
func stop(t *testing.T, p *os.Process, length time.Duration) {
	testbed.Stop(t, p)
	time.AfterFunc(length, func() { _ = p.Signal(syscall.SIGCONT) }) // if it fails, the watchdog says so
}

func TestStoppedPeerIsNotLost(t *testing.T) {
	t.Parallel()
	var jobs sync.WaitGroup // not parallel subtests, of which only as many run as there are CPUs
	jobs.Go(func() {
		t.Run("before it has a connection", func(t *testing.T) {
			j, echo, _ := withEcho(t)
			stop(t, echo, 10*time.Second) // longer than any dial takes to fail
			send := j.Send(0, 1, 1, 0, []byte("hello"))
			time.Sleep(10 * time.Second)
			j.Succeed(send)
			j.Expect(j.Receive(0, 1, 1, 0, 5), []byte("hello"))
		})
	})
	t.Run("with its socket full", func(t *testing.T) {
		j, echo, echoed := withEcho(t)
		j.Succeed(j.Send(0, 1, 1, 0, nil))
		echoed()
		stop(t, echo, 4*silence)
		send := j.Send(0, 1, 1, 0, make([]byte, 3<<20))
		time.Sleep(4 * silence)
		j.Succeed(send)
		if _, err := j.Ranks[0].(network.Network).Gone(1, 1); err != nil {
			t.Error(err)
		}
	})
	jobs.Wait()
}

func TestSilentLinkIsNoticedIdleOrBusy(t *testing.T) {
	t.Parallel()
	testbed.Root(t)
	dialtest.Isolated(t, func() {
		j := start(t, "127.0.0.1", 2)
		j.Connect(0, 1)
		time.Sleep(100 * time.Millisecond) // for the last acknowledgement
		dialtest.Drop(t, "ip protocol tcp")
		j.Send(0, 1, 1, 0, []byte("unacknowledged"))
		busy, idle := j.Receive(0, 1, 1, 0, 0), j.Receive(1, network.Any, 1, 0, 0)
		for !busy.Done.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		j.Blames(busy, 1, fault.ErrLost, "is cut off", "lo 127.0.0.1", "timed out")
		for failed := false; !failed && !idle.Done.Load(); time.Sleep(10 * time.Millisecond) {
			failed, _ = j.Ranks[1].(network.Network).Gone(1, 0)
		}
	})
}

func TestSilentLinkIsNoticedWhileConnecting(t *testing.T) {
	t.Parallel()
	testbed.Root(t)
	dialtest.Isolated(t, func() {
		j, echo, _ := withEcho(t)
		testbed.Stop(t, echo)
		send := j.Send(0, 1, 1, 0, nil)
		dialtest.Shell(t, "until ss -Hnt state established | grep -qv '^0 '; do sleep 0.01; done") // its host has the challenge
		dialtest.Drop(t, "ip protocol tcp")
		j.Blames(send, 1, fault.ErrLost, "out of reach", "timed out")
	})
}

func TestSilentLinkIsNoticedWhileGreeting(t *testing.T) {
	t.Parallel()
	testbed.Root(t)
	dialtest.Isolated(t, func() {
		host, err := dial.Local(t.Context(), dial.Config{Name: "cn1", Net: "127.0.0.1"})
		check(t, err)
		mute, err := host.Listen(dial.Identity{Secret: []byte("secret"), ID: 1})
		check(t, err)
		defer mute.Close()
		j := conformance.Start(t, []network.Transport{open(t, "127.0.0.1", 0, []int{0, mute.Port()}), nil})
		send := j.Send(0, 1, 1, 0, nil)
		conn, err := mute.Accept()
		check(t, err)
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1)) // rank 0 has begun to greet
		check(t, err)
		dialtest.Drop(t, "ip protocol tcp")
		j.Blames(send, 1, fault.ErrLost, "is cut off", "lo 127.0.0.1", "timed out")
	})
}

func TestIPv6(t *testing.T) {
	testbed.Root(t)
	dialtest.Isolated(t, func() {
		j := start(t, "::1", 2)
		j.Connect(1, 0)
		if route := j.Ranks[0].(network.Listening).Route(1); route != "lo ::1 to ::1" {
			t.Errorf("the route is %q", route)
		}
	})
}

func TestRankThatCannotBeLocatedIsLost(t *testing.T) {
	j := conformance.Start(t, []network.Transport{open(t, "lo", 0, make([]int, 2))})
	j.Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrLost, "cannot be located: nobody knows")
}

// The sender's first message races with the receiver's dial, and its Close with both.
func TestLastWordsSurviveEveryRace(t *testing.T) {
	for round := range 60 {
		t.Run(strconv.Itoa(round), func(t *testing.T) {
			j, from, to := start(t, "127.0.0.1", 2), round%2, 1-round%2
			send := j.Send(from, to, 1, 0, []byte("bye"))
			time.Sleep(time.Duration(round) * 5 * time.Microsecond)
			receive := j.Receive(to, from, 1, 0, 3)
			j.Only(from).Succeed(send)
			check(t, j.Ranks[from].(network.Network).Close())
			j.Only(to).Expect(receive, []byte("bye"))
		})
	}
}

func TestAllRanksMayDialAllAtOnce(t *testing.T) {
	const size = 12
	j := start(t, "lo", size)
	var receives []*transport.Request
	for n := range size * size {
		j.Send(n/size, n%size, 1, 0, conformance.Text(n, 100))
		receives = append(receives, j.Receive(n%size, n/size, 1, 0, 100))
	}
	for n, r := range receives {
		j.Expect(r, conformance.Text(n, 100))
	}
}
