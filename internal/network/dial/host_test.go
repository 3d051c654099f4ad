package dial

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

func addresses(text string) (a Addresses) {
	for field := range strings.FieldsSeq(text) {
		a = append(a, netip.MustParseAddr(field))
	}
	return a
}

// pretend returns a host that has some interfaces, each given as a name and a subnet, and on which the preferred name
// resolves to some addresses.
func pretend(cfg Config, interfaces, preferred string) (*Host, error) {
	var attachments []attachment
	for pair := range slices.Chunk(strings.Fields(interfaces), 2) {
		attachments = append(attachments, attachment{netip.MustParsePrefix(pair[1]), pair[0]})
	}
	return newHost(cfg, attachments, func() []netip.Addr { return addresses(preferred) })
}

const typical = "lo 127.0.0.1/8 docker0 172.17.0.1/16 eth0 fd00::1/64 eth0 fd00::2/64 eth0 10.1.0.1/16 ib1.00a0 10.2.0.1/16"

func TestAddressesComeInOrderOfPreference(t *testing.T) {
	for _, c := range []struct{ interfaces, net, preferred, want string }{
		{typical, "", "", "10.1.0.1 10.2.0.1 fd00::1 172.17.0.1"},
		{typical, "", "127.0.1.1", "10.1.0.1 10.2.0.1 fd00::1 172.17.0.1"},
		{typical, "", "10.2.0.1", "10.2.0.1 10.1.0.1 fd00::1 172.17.0.1"},
		{typical, "", "10.2.9.9", "10.2.0.1 10.1.0.1 fd00::1 172.17.0.1"},
		{typical, "", "fd00::2", "fd00::2 10.1.0.1 10.2.0.1 172.17.0.1"},
		{typical, "ib1.00a0, eth0", "", "10.2.0.1 10.1.0.1 fd00::1"},
		{typical, "mlx5_0:1,fd00::/8", "10.2.0.1", "fd00::1"},
		{typical, "10.1.0.1,lo", "127.0.1.1", "10.1.0.1 127.0.0.1"},
		{"lo ::1/128 lo 127.0.0.1/8", "", "", "127.0.0.1 ::1"},
	} {
		h, err := pretend(Config{Net: c.net}, c.interfaces, c.preferred)
		if check(t, err); !slices.Equal(h.Addresses, addresses(c.want)) {
			t.Errorf("TUTTI_NET=%s, preferring %q: got %v, want %s", c.net, c.preferred, h.Addresses, c.want)
		}
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	for cfg, words := range map[Config][]string{
		{Name: "cn1", Net: "ib0"}: {"TUTTI_NET=ib0 matches nothing on cn1", "eth0 10.1.0.1/16", "ib1.00a0 10.2.0.1/16"},
		{Net: "10.2.0.0/33"}:      {"TUTTI_NET", `"10.2.0.0/33"`},
		{Net: "10.2.0"}:           {`"10.2.0"`},
		{Net: "eth0 ib0"}:         {"commas"},
		{Net: "eth0,"}:            {`""`},
		{Ports: "9-8"}:            {"TUTTI_PORTS", `"9-8"`},
		{Ports: "0"}:              {"TUTTI_PORTS"},
		{Ports: "50000-70000"}:    {"65535"},
	} {
		_, err := pretend(cfg, typical, "")
		if says(t, err, words...); !errors.Is(err, fault.ErrArgument) {
			t.Errorf("%v is no bad argument", err)
		}
	}
}

func TestAddressesFitAModexRecord(t *testing.T) {
	many := "eth0 10.1.0.1/16"
	for i := range 40 {
		many += fmt.Sprintf(" eth1 fd00:%d::1/64", i+1)
	}
	h, err := pretend(Config{}, many, "")
	check(t, err)
	record := Endpoint{Addresses: h.Addresses, Port: 50000}.Encode()
	got, err := DecodeEndpoint("cn1", record)
	if check(t, err); len(record) > 138 || !slices.Equal(got.Addresses, h.Addresses) || got.Port != 50000 {
		t.Errorf("%d bytes give %v", len(record), got)
	}
	for _, length := range []int{0, 1, 3, 6, len(record) - 1, len(record) - 12} {
		if _, err := DecodeEndpoint("cn1", record[:length]); err == nil {
			t.Errorf("the first %d bytes pass for an endpoint", length)
		}
	}
}

func TestDeadNameServerCostsLittle(t *testing.T) {
	usual := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = usual })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		deaf, _ := net.Pipe()
		return deaf, nil
	}}
	start := time.Now()
	if found := resolve(t.Context(), "cn1.invalid"); len(found) > 0 || time.Since(start) > 2*time.Second {
		t.Errorf("got %v after %v", found, time.Since(start))
	}
	if found := resolve(t.Context(), "10.2.0.1"); !slices.Equal(found, addresses("10.2.0.1")) {
		t.Errorf("an address resolves to %v", found)
	}
}
