package dial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	connectTime = 7 * time.Second
	tries       = 5 // on a listener that hangs up, as a crowded one may
)

// Dial connects to the process with the ID whom, by the first of its addresses that works. Its error wraps the outcome at
// each. An address that accepts the connection and then says nothing is how a stopped process looks, so Dial waits
// there while ctx lasts and the host itself is not silent for so long, as by [FailOnSilence].
func (h *Host) Dial(ctx context.Context, me Identity, whom int, at Endpoint, silence time.Duration) (*Conn, error) {
	for try := 1; ; try++ {
		var attempts []*attempt
		for _, address := range h.inOrder(at) {
			to := netip.AddrPortFrom(address, uint16(at.Port))
			attempts = append(attempts, &attempt{host: h, me: me, whom: whom, to: to, silence: silence})
		}
		won := best(ctx, attempts)
		if won != nil {
			if won.err = won.proof.conclude(ctx, won.conn); won.err == nil {
				h.worked.Store(at.Host, won.to.Addr())
				return &Conn{won.conn, whom}, nil
			}
			won.conn.Close()
		}
		if won == nil || try == tries || ctx.Err() != nil {
			return nil, h.failure(at, attempts)
		}
	}
}

// Try connects to one address and hangs up. It returns the interface that led there, or the bare outcome.
func (h *Host) Try(ctx context.Context, me Identity, whom int, to netip.AddrPort) (through string, err error) {
	a := &attempt{host: h, me: me, whom: whom, to: to, silence: connectTime}
	if a.run(ctx); a.err != nil {
		return "", a.err
	}
	defer a.conn.Close()
	return h.Interface(addressOf(a.conn.LocalAddr())), nil
}

// inOrder returns an endpoint's addresses, with the one that last reached its host in front.
func (h *Host) inOrder(at Endpoint) Addresses {
	last, _ := h.worked.Load(at.Host)
	i := slices.IndexFunc(at.Addresses, func(a netip.Addr) bool { return a == last })
	if i <= 0 {
		return at.Addresses
	}
	return slices.Concat(at.Addresses[i:i+1], at.Addresses[:i], at.Addresses[i+1:])
}

const checkTheNetwork = "check firewalls, TUTTI_NET and TUTTI_PORTS"

func (h *Host) failure(at Endpoint, attempts []*attempt) error {
	if len(attempts) == 0 {
		return fmt.Errorf("%s cannot reach %s, which has no address", h.Name, at.Host)
	}
	var outcomes []any
	advice := checkTheNetwork
	for _, a := range attempts {
		if errors.Is(a.err, syscall.ECONNREFUSED) || errors.Is(a.err, syscall.ECONNRESET) {
			advice = "if that process has ended, its own error says why; if not, " + checkTheNetwork
		}
		outcomes = append(outcomes, fmt.Errorf("%v (%w)", a.to, cmp.Or(a.err, errors.New("passed over"))))
	}
	return fmt.Errorf("%s cannot reach %s: tried %w; %s", h.Name, at.Host,
		fmt.Errorf(strings.Repeat(", %w", len(outcomes))[2:], outcomes...), advice)
}
