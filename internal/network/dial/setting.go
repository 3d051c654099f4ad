package dial

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/fault"
)

// A selection is the value of TUTTI_NET. An empty one restricts nothing.
type selection []selector

// A selector has an interface's name, or else a subnet.
type selector struct {
	name   string
	subnet netip.Prefix
}

func parseNet(text string) (selection, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var s selection
	for item := range strings.SplitSeq(text, ",") {
		one, ok := parseSelector(strings.TrimSpace(item))
		if !ok {
			return nil, fault.Argument("TUTTI_NET: %q is neither an interface, such as eth0, nor a subnet, "+
				"such as 10.2.0.0/16; separate several with commas", item)
		}
		s = append(s, one)
	}
	return s, nil
}

func parseSelector(text string) (selector, bool) {
	if subnet, err := netip.ParsePrefix(text); err == nil {
		return selector{subnet: subnet}, true
	}
	if address, err := netip.ParseAddr(text); err == nil {
		return selector{subnet: netip.PrefixFrom(address, address.BitLen())}, true
	}
	// Digits and dots alone are a mistyped address, and nobody's name for an interface.
	return selector{name: text}, strings.Trim(text, "0123456789.") != "" && !strings.ContainsAny(text, "/ \t")
}

// index returns the place of the first selector that matches an interface's name or an address, or -1.
func (s selection) index(name string, address netip.Addr) int {
	return slices.IndexFunc(s, func(one selector) bool {
		return one.name != "" && one.name == name || one.subnet.Contains(address)
	})
}

// A portRange is the value of TUTTI_PORTS. The zero range leaves the choice to the kernel.
type portRange struct{ first, last int }

// Ports returns the range that a value of TUTTI_PORTS gives.
func Ports(text string) (first, last int, err error) {
	r, err := parsePorts(text)
	return r.first, r.last, err
}

func parsePorts(text string) (portRange, error) {
	if strings.TrimSpace(text) == "" {
		return portRange{}, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	r := portRange{parsePort(from), parsePort(to)}
	if r.first == 0 || r.last < r.first {
		return r, fault.Argument("TUTTI_PORTS: %q is neither a port from 1 to 65535 nor a range, such as 50000-50100", text)
	}
	return r, nil
}

// parsePort returns 0 for what is not a port.
func parsePort(text string) int {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func (r portRange) String() string {
	if r.first == r.last {
		return strconv.Itoa(r.first)
	}
	return fmt.Sprintf("%d-%d", r.first, r.last)
}
