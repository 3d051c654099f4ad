package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A Network joins all hosts of a [Cluster].
type Network struct {
	Interface string
	suffix    string // of the hosts' names on it
	number    int
}

// The networks. The second is named as an InfiniBand partition would be.
var (
	Ethernet  = Network{Interface: "eth0", number: 1}
	Partition = Network{Interface: "ib1.00a0", suffix: "-pkey", number: 2}

	networks = []Network{Ethernet, Partition}
)

// Address returns the host's address on a network.
func (h *Host) Address(n Network) string {
	if h.cluster.cfg.IPv6 {
		return fmt.Sprintf("fd0%d::%d", n.number, h.number)
	}
	return fmt.Sprintf("10.%d.0.%d", n.number, h.number)
}

func (h *Host) hardwareAddress(n Network) string {
	return fmt.Sprintf("02:00:00:00:%02x:%02x", n.number, h.number)
}

// port names the host's socket at a network's switch.
func (h *Host) port(n Network) string { return fmt.Sprintf("%s-%d", h.Name, n.number) }

func (c *Cluster) wire(t testing.TB) {
	t.Helper()
	var links, limits []string
	for _, n := range networks {
		links = append(links, fmt.Sprintf("link add %s type bridge", n.Interface))
		for _, h := range c.Hosts {
			links = append(links,
				fmt.Sprintf("link add %s type veth peer name %s netns %d", h.port(n), n.Interface, h.init.Process.Pid),
				fmt.Sprintf("link set %s addrgenmode none", h.port(n)),
				fmt.Sprintf("link set %s master %s up", h.port(n), n.Interface))
			limits = append(limits, c.limit(h.port(n))...)
		}
	}
	c.Head.batch(t, "ip", links)
	c.Head.batch(t, "tc", limits)
	for _, h := range c.all() {
		h.batch(t, "ip", append(append(h.attachment(Ethernet), h.attachment(Partition)...), "link set lo up"))
	}
	for _, h := range c.Hosts {
		h.batch(t, "tc", append(c.limit(Ethernet.Interface), c.limit(Partition.Interface)...))
	}
}

// attachment lists every neighbour for good, since all namespaces share one table of about a thousand learnt ones.
func (h *Host) attachment(n Network) []string {
	address := h.Address(n) + "/24"
	if h.cluster.cfg.IPv6 {
		address = h.Address(n) + "/64 nodad"
	}
	commands := []string{
		fmt.Sprintf("link set %s addrgenmode none", n.Interface),
		fmt.Sprintf("link set %s address %s up", n.Interface, h.hardwareAddress(n)),
		fmt.Sprintf("address add %s dev %s", address, n.Interface),
	}
	for _, other := range h.cluster.all() {
		commands = append(commands, fmt.Sprintf("neighbour add %s lladdr %s dev %s", other.Address(n), other.hardwareAddress(n), n.Interface))
	}
	return commands
}

// limit lets a burst be one of the kernel's largest packets and a little more, and queues what a switch would.
func (c *Cluster) limit(device string) []string {
	if c.cfg.Rate == 0 {
		return nil
	}
	return []string{fmt.Sprintf("qdisc add dev %s root tbf rate %dbit burst 128k limit 4m", device, c.cfg.Rate)}
}

// batch gives commands to ip or tc, in the host's network but with the machine's process ids.
func (h *Host) batch(t testing.TB, program string, commands []string) {
	t.Helper()
	if len(commands) == 0 {
		return
	}
	var out strings.Builder
	cmd := command(t, program, "-batch", "-")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.Join(commands, "\n")+"\n"), &out, &out
	err := h.start(cmd, "net")
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		Need(t, "veth, bridges and tbf", fmt.Errorf("%s on %s: %w: %s", program, h.Name, err, &out))
	}
}

func command(t testing.TB, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), program, args...)
}

// Block makes a network drop, without a word, what the hosts send each other. They still reach the head.
func (c *Cluster) Block(t testing.TB, n Network) {
	t.Helper()
	for _, h := range c.Hosts {
		c.Head.Do(t, "ip link set "+h.port(n)+" type bridge_slave isolated on")
	}
}

// Cut takes a host off both switches. Its interfaces stay up, so nothing tells it.
func (h *Host) Cut(t testing.TB) {
	t.Helper()
	for _, n := range networks {
		h.cluster.Head.Do(t, "ip link set "+h.port(n)+" nomaster")
	}
}

// Drop gives a host a firewall, which drops the incoming packets that match an nft expression.
func (h *Host) Drop(t testing.TB, match string) {
	t.Helper()
	h.Do(t, "nft 'table inet wall { chain in { type filter hook input priority 0; "+match+" drop; }; }'")
}

// Received returns how many bytes have reached a host by a network.
func (h *Host) Received(t testing.TB, n Network) (bytes int) {
	t.Helper()
	text, err := os.ReadFile(h.proc("root/sys/class/net/" + n.Interface + "/statistics/rx_bytes"))
	check(t, err)
	_, err = fmt.Sscan(string(text), &bytes)
	check(t, err)
	return bytes
}
