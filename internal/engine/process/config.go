package process

import (
	"io"
	"log/slog"
	"slices"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/transport"
)

// Config describes one rank.
type Config struct {
	launcher.Identity
	Settings   *config.Config
	Goroutines bool         // all ranks are in this process
	Log        io.Writer    // for warnings and for what the settings ask to be printed
	Logger     *slog.Logger // if set, takes the place of Log
	Counting   bool         // keep statistics, even if no setting asks to print them
	Exit       func(error)  // ends a rank that is a goroutine, for Abort
	Host       *Host        // nil in a Go program
}

// A Host is the runtime, such as an MPI library, on whose threads the engine runs.
type Host struct {
	Progress  func()              // may be nil
	Transport transport.Transport // for the world; nil if the host has no point-to-point

	// Describe is set by a host that enters the program's calls in the profile itself. It fills in what only that knows.
	Describe func(*profile.Profile)
}

// Uses reports whether a transport is on. A host's leaves nothing for the others to do.
func (cfg *Config) Uses(name string) bool {
	named := cfg.Settings.Transports
	if cfg.Host != nil && cfg.Host.Transport != nil && slices.Contains(named, "host") {
		return name == "host"
	}
	return name != "host" && slices.Contains(named, name)
}
