package dial

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

// Config says how a process may use its host's networks.
type Config struct {
	Name       string // of this host, for errors
	Net, Ports string // the texts of TUTTI_NET and TUTTI_PORTS; empty restricts nothing
	Preferred  string // a name or address of this host, whose network goes first; may be empty
	OneMachine bool   // all peers are on this host, so loopback is used unless Net says otherwise
}

// A Host is this machine, as far as the settings let a process use it. Its methods may be called concurrently.
type Host struct {
	Name      string
	Addresses Addresses // for others to dial
	Resolved  bool      // the first is on the network of the preferred name

	attachments []attachment // all, whether selected or not
	selection   selection
	ports       portRange
	worked      sync.Map // by another host's name, the address that last reached it
}

// An attachment is an address of this host, with its subnet and its interface.
type attachment struct {
	netip.Prefix
	name string
}

// Local looks at this host's interfaces. It sends nothing, except to resolve the preferred name.
func Local(ctx context.Context, cfg Config) (*Host, error) {
	attachments, err := listAttachments()
	if err != nil {
		return nil, fmt.Errorf("cannot list the network interfaces of %s: %w", cfg.Name, err)
	}
	return newHost(cfg, attachments, func() []netip.Addr { return resolve(ctx, cfg.Preferred) })
}

func newHost(cfg Config, attachments []attachment, preferred func() []netip.Addr) (h *Host, err error) {
	h = &Host{Name: cfg.Name, attachments: attachments}
	if cfg.Net == "" && cfg.OneMachine {
		cfg.Net, preferred = "127.0.0.1/32", func() []netip.Addr { return nil }
	}
	if h.selection, err = parseNet(cfg.Net); err != nil {
		return nil, err
	}
	if h.ports, err = parsePorts(cfg.Ports); err != nil {
		return nil, err
	}
	usable := h.usable()
	switch {
	case len(attachments) == 0:
		return nil, fmt.Errorf("%s has no network interface that is up and has an address", h.Name)
	case len(usable) == 0:
		return nil, fault.Argument("TUTTI_NET=%s matches nothing on %s, which has %s", cfg.Net, h.Name, describe(attachments))
	}
	h.sort(usable, preferred())
	// A second address on one network would fare no better than the first.
	seen := map[netip.Prefix]bool{}
	for _, a := range usable {
		if !seen[a.Masked()] && len(h.Addresses) < mostAddresses {
			seen[a.Masked()], h.Addresses = true, append(h.Addresses, a.Addr())
		}
	}
	return h, nil
}

// usable returns what TUTTI_NET selects. Without it, loopback serves only a host that has nothing else.
func (h *Host) usable() []attachment {
	usable := slices.DeleteFunc(slices.Clone(h.attachments), func(a attachment) bool {
		if h.selection == nil {
			return a.Addr().IsLoopback()
		}
		return h.selection.index(a.name, a.Addr()) < 0
	})
	if h.selection == nil && len(usable) == 0 {
		return slices.Clone(h.attachments)
	}
	return usable
}

// sort puts attachments in order of preference, given the addresses of the preferred name.
func (h *Host) sort(attachments []attachment, preferred []netip.Addr) {
	// Debian resolves a host's own name to 127.0.1.1, which says nothing of how others reach it.
	preferred = slices.DeleteFunc(preferred, netip.Addr.IsLoopback)
	demerits := func(a attachment) []int {
		return []int{
			unless(slices.Contains(preferred, a.Addr())),
			unless(slices.ContainsFunc(preferred, a.Contains)),
			h.selection.index(a.name, a.Addr()),
			unless(!a.leadsInwards()),
			unless(a.Addr().Is4()),
		}
	}
	slices.SortStableFunc(attachments, func(a, b attachment) int { return slices.Compare(demerits(a), demerits(b)) })
	h.Resolved = slices.ContainsFunc(preferred, attachments[0].Contains)
}

func unless(good bool) int {
	if good {
		return 0
	}
	return 1
}

// leadsInwards reports whether an attachment is likely to reach only this host's containers, guests or management board.
func (a attachment) leadsInwards() bool {
	return a.Addr().IsLinkLocalUnicast() || slices.ContainsFunc([]string{"docker", "br-", "virbr", "cni", "podman", "lxcbr", "lxdbr"},
		func(prefix string) bool { return strings.HasPrefix(a.name, prefix) })
}

func listAttachments() (attachments []attachment, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	for _, in := range interfaces {
		if in.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := in.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			// A link-local IPv6 address means nothing without the name of the dialer's interface.
			if p, err := netip.ParsePrefix(address.String()); err == nil && (p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast()) {
				attachments = append(attachments, attachment{p, in.Name})
			}
		}
	}
	return attachments, nil
}

// resolve returns a name's addresses if they are to be had quickly. They are only a hint, and not worth a wait.
func resolve(ctx context.Context, name string) []netip.Addr {
	if name == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	// Each family is asked for alone, so that one that only a dead DNS server could answer does not hold up the other.
	var found [2][]netip.Addr
	var lookups sync.WaitGroup
	for i, family := range []string{"ip4", "ip6"} {
		lookups.Go(func() { found[i], _ = net.DefaultResolver.LookupNetIP(ctx, family, name) })
	}
	lookups.Wait()
	addresses := slices.Concat(found[:]...)
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses
}

func describe(attachments []attachment) string {
	var texts []string
	for _, a := range attachments {
		texts = append(texts, a.name+" "+a.String())
	}
	return strings.Join(texts, ", ")
}

// Interface returns the name of the interface that has one of this host's addresses, or "".
func (h *Host) Interface(address netip.Addr) string {
	if i := slices.IndexFunc(h.attachments, func(a attachment) bool { return a.Addr() == address }); i >= 0 {
		return h.attachments[i].name
	}
	return ""
}

// Interfaces returns the names of those that have the Addresses, in their order.
func (h *Host) Interfaces() (names []string) {
	for _, address := range h.Addresses {
		if name := h.Interface(address); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Route says what carries a TCP connection, as in "ib0 10.2.0.1 to 10.2.0.2".
func (h *Host) Route(conn net.Conn) string {
	local := addressOf(conn.LocalAddr())
	return fmt.Sprintf("%s %v to %v", cmp.Or(h.Interface(local), "address"), local, addressOf(conn.RemoteAddr()))
}

func addressOf(a net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(a.String()) // other kinds of socket have none
	return parsed.Addr().Unmap()
}
