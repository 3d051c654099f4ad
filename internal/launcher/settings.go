package launcher

import (
	"cmp"
	"os"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/network/dial"
)

// What a launcher knows of a rank gives way to what the settings say.

// A Launched is a rank of one of this package's launchers. As a Launcher, it gives package bootstrap what that has no
// exported field for.
type Launched struct {
	Launcher
	ID       Identity
	Settings *config.Config
	Stalled  func(awaited string) // if set, is told once whom a slow start waits for
}

// Host returns the name of the rank's machine.
func (id Identity) Host(s *config.Config) string {
	name, _ := os.Hostname() // without one, the last choice serves
	return cmp.Or(s.Host, id.Node, name, "localhost")
}

// Networks says which networks the rank may use. A job that stays on one machine keeps to loopback.
func (id Identity) Networks(s *config.Config, oneMachine bool) dial.Config {
	return dial.Config{Name: id.Host(s), Net: s.Net, Ports: s.Ports, Preferred: cmp.Or(s.Host, id.Node), OneMachine: oneMachine}
}
