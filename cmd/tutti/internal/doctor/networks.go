package doctor

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/network/rdma"
)

func (c *checker) survey(ctx context.Context) (*rdma.Site, error) {
	return rdma.Survey(ctx, os.DirFS("/sys"), c.id.Networks(c.settings, c.id.OneMachine && c.id.Size > 1), rdma.PKey(c.settings.PKey))
}

func (c *checker) oneNode() bool { return c.node.Ranks >= c.id.Size }

func (c *checker) networks(ctx context.Context) {
	site, err := c.survey(ctx)
	if err != nil {
		c.say(problemUnless(c.settings.Net+c.settings.Ports == "" && c.settings.PKey == 0 && c.oneNode()), "%v", err)
		return
	}
	var names []string
	for _, address := range site.IP.Addresses {
		names = append(names, site.IP.Interface(address)+" "+address.String())
	}
	if c.say(OK, "in order of preference: %s", strings.Join(names, ", ")); site.Partition != 0 {
		c.say(OK, "jobs keep to partition %v", site.Partition)
	}
}

func (c *checker) rdmaPorts(context.Context) {
	ports := rdma.Ports(os.DirFS("/sys"))
	for _, p := range ports {
		if p.Active() {
			c.say(OK, "%v is active: %s at %g Gb/s, with the P_Keys %v", p, p.Layer(), p.Gbits, p.PKeys)
		} else {
			c.say(Note, "%v is %s; check its cable and the subnet manager", p, p.State)
		}
	}
	switch limit, limited := lockedMemory(); {
	case ports == nil:
		c.say(OK, "no device")
	case limited:
		c.say(Note, "ulimit -l is %s, so large messages may be copied; make it unlimited", limit)
	default:
		c.say(OK, "locked memory is unlimited")
	}
}

// transports opens those that a job would try, and the other fabrics too.
func (c *checker) transports(ctx context.Context) {
	named, given := c.settings.Transports, c.settings.Given["TUTTI_TRANSPORT"]
	if slices.Contains(named, "shm") {
		c.say(OK, "shm, inside a node")
	}
	site, err := c.survey(ctx)
	if err != nil {
		return // the check of the networks has said so
	}
	usable, before := false, len(c.node.Findings)
	for _, name := range named {
		i := builtin.FabricIndex(name)
		switch {
		case name == "tcp" && !site.IPInside:
			c.say(Note, "tcp cannot stand in, since no interface is in partition %v", site.Partition)
		case name == "tcp":
			usable = true
			c.say(OK, "tcp, between nodes")
		case i >= 0:
			usable = c.fabric(builtin.Fabrics[i], site, given || builtin.Fabrics[i].Present(site)) || usable
		}
	}
	if !usable {
		cure := "add tcp to TUTTI_TRANSPORT"
		if len(c.node.Findings) > before {
			cure = "mend one above, or " + cure
		}
		c.say(problemUnless(c.oneNode() && !given && site.Partition == 0), "none between nodes; %s", cure)
	}
}

// fabric reports whether a job would use a fabric, if nothing better works.
func (c *checker) fabric(f network.Fabric, site *rdma.Site, wanted bool) bool {
	providers := ""
	if f.Providers != nil {
		if names := f.Providers(); names != nil {
			providers = "; its providers are " + strings.Join(names, ", ")
		}
	}
	if !wanted {
		c.say(OK, "%s has no hardware here, and is used only if TUTTI_TRANSPORT names it%s", f.Name, providers)
		return false
	}
	device, err := c.tryOpen(f, site)
	if err != nil {
		c.say(Note, "%s cannot start: %v", f.Name, err)
		return false
	}
	c.say(OK, "%s on %s%s", f.Name, device, providers)
	return true
}

func (c *checker) tryOpen(f network.Fabric, site *rdma.Site) (device string, err error) {
	secret := []byte(launcher.NewSecret())
	control, err := builtin.TCP.Open(network.TCPConfig{Size: 1, Secret: secret, Host: site.IP})
	if err != nil {
		return "", err
	}
	defer control.Close()
	opened, device, err := f.Open(network.FabricConfig{
		Size: 1, Secret: secret, Site: site, Named: c.settings.Given["TUTTI_TRANSPORT"], Control: control, Silence: c.settings.LinkTimeout,
	})
	if err != nil {
		return "", err
	}
	return device, opened.Close()
}
