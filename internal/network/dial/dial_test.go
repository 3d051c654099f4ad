package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/network/dial/dialtest"
	"github.com/tutti/tutti/internal/testbed"
)

// twoNetworks runs a test on a host of its own, with the interfaces eth0 and ib0.
func twoNetworks(t *testing.T, body func()) {
	t.Parallel()
	testbed.Root(t)
	dialtest.Isolated(t, func() {
		dialtest.Shell(t, `ip link add eth0 type veth peer name ib0; ip link set eth0 up; ip link set ib0 up
			ip address add 10.1.0.1/16 dev eth0; ip address add 10.2.0.1/16 dev ib0; ip address add fd00::1/64 dev ib0 nodad`)
		body()
	})
}

func local(t *testing.T, cfg Config) *Host {
	cfg.Name = "cn1"
	h, err := Local(t.Context(), cfg)
	check(t, err)
	return h
}

func listen(t *testing.T, cfg Config, me Identity) (*Listener, Endpoint) {
	h := local(t, cfg)
	l, err := h.Listen(me)
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return l, Endpoint{"cn2", h.Addresses, l.Port()}
}

// reaches dials the listener, checks the route, and returns how long it took.
func reaches(t *testing.T, h *Host, at Endpoint, route string) time.Duration {
	t.Helper()
	start := time.Now()
	conn, err := h.Dial(t.Context(), dialer, listener.ID, at, time.Minute)
	check(t, err)
	defer conn.Close()
	if got := h.Route(conn); got != route {
		t.Errorf("the route is %s, not %s", got, route)
	}
	return time.Since(start)
}

func TestPreferredNetworkCarriesTheConnection(t *testing.T) {
	twoNetworks(t, func() {
		for preferred, name := range map[string]string{"10.1.0.1": "eth0", "10.2.0.1": "ib0", "fd00::1": "ib0"} {
			_, at := listen(t, Config{Preferred: preferred}, listener)
			reaches(t, local(t, Config{}), at, fmt.Sprintf("%s %s to %[2]s", name, preferred))
		}
	})
}

func TestFirewalledNetworkCostsLittleAndOnlyOnce(t *testing.T) {
	twoNetworks(t, func() {
		dialtest.Drop(t, "ip daddr 10.1.0.1")
		h := local(t, Config{})
		_, at := listen(t, Config{Preferred: "10.1.0.1"}, listener)
		if took := reaches(t, h, at, "ib0 10.2.0.1 to 10.2.0.1"); took < stagger || took > 2*time.Second {
			t.Errorf("the dial takes %v", took)
		}
		dialtest.Shell(t, "nft delete table inet wall")
		reaches(t, h, at, "ib0 10.2.0.1 to 10.2.0.1")
	})
}

func TestWrongProcessOfTheJobIsPassedOver(t *testing.T) {
	twoNetworks(t, func() {
		listen(t, Config{Net: "eth0", Ports: "5000"}, Identity{secret, 99})
		listen(t, Config{Net: "ib0", Ports: "5000"}, listener)
		reaches(t, local(t, Config{}), Endpoint{"cn2", addresses("10.1.0.1 10.2.0.1"), 5000}, "ib0 10.2.0.1 to 10.2.0.1")
	})
}

func TestFailureListsEachAddressWithinTenSeconds(t *testing.T) {
	twoNetworks(t, func() {
		dialtest.Drop(t, "ip daddr 10.1.0.1")
		listen(t, Config{Net: "10.2.0.1", Ports: "5000"}, Identity{[]byte("another job"), listener.ID})
		silent, err := net.Listen("tcp", "127.0.0.1:5000")
		check(t, err)
		defer silent.Close()

		start := time.Now()
		at := Endpoint{"cn2", addresses("10.1.0.1 10.2.0.1 fd00::1 127.0.0.1 10.9.0.1"), 5000}
		ctx, cancel := context.WithTimeout(t.Context(), 9*time.Second)
		defer cancel()
		_, err = local(t, Config{}).Dial(ctx, dialer, listener.ID, at, time.Minute)
		says(t, err, "cn1 cannot reach cn2", "10.1.0.1:5000 (no answer)", "10.2.0.1:5000 (answered by another process",
			"[fd00::1]:5000 (connection refused)", "127.0.0.1:5000 (connected, but silent)", "10.9.0.1:5000 (network is unreachable)")
		if took := time.Since(start); took > 10*time.Second || !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

func TestNothingOutsideTheSettingIsUsed(t *testing.T) {
	twoNetworks(t, func() {
		restricted := local(t, Config{Net: "ib0"})
		_, at := listen(t, Config{Preferred: "10.1.0.1"}, listener)
		reaches(t, restricted, at, "ib0 10.2.0.1 to 10.2.0.1")
		_, err := restricted.Dial(t.Context(), dialer, listener.ID, Endpoint{"cn2", addresses("10.1.0.1"), at.Port}, time.Minute)
		says(t, err, "by eth0, outside TUTTI_NET")

		_, at = listen(t, Config{Net: "ib0"}, listener)
		_, err = local(t, Config{}).Dial(t.Context(), dialer, listener.ID, Endpoint{"cn2", addresses("10.1.0.1"), at.Port}, time.Minute)
		says(t, err, "connection refused", "its own error says why")
	})
}

func TestPortsRunOutWithAClearError(t *testing.T) {
	twoNetworks(t, func() {
		cfg := Config{Ports: "5000-5002"}
		for range 3 {
			if _, at := listen(t, cfg, listener); at.Port < 5000 || at.Port > 5002 {
				t.Errorf("listens on port %d", at.Port)
			}
		}
		_, err := local(t, cfg).Listen(listener)
		says(t, err, "TUTTI_PORTS=5000-5002", "cn1")
	})
}

func TestSlowAnswerOnThePreferredNetworkStillWins(t *testing.T) {
	twoNetworks(t, func() {
		slow, err := net.Listen("tcp", "10.1.0.1:5000")
		check(t, err)
		defer slow.Close()
		time.AfterFunc(2*stagger, func() { listener.Guard(slow) })
		other, _ := listen(t, Config{Net: "ib0", Ports: "5000"}, listener)
		reaches(t, local(t, Config{}), Endpoint{"cn2", addresses("10.1.0.1 10.2.0.1"), 5000}, "eth0 10.1.0.1 to 10.1.0.1")

		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		context.AfterFunc(ctx, func() { other.Close() })
		if _, err := other.Accept(); err == nil {
			t.Error("the listener yields a connection that the dialer has passed over")
		}
	})
}
