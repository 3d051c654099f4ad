package process

import (
	"log/slog"
	"os"

	"github.com/tutti/tutti/internal/config"
)

// An Option is a program's own choice, which prevails over the environment. The zero Option chooses nothing.
type Option struct{ apply func(*choices) }

type choices struct {
	settings map[string]string
	logger   *slog.Logger
	counting bool
}

// Set returns the option that gives a setting a value.
func Set(name, value string) Option { return Option{func(c *choices) { c.settings[name] = value }} }

// LogTo returns the option that fills in Config.Logger.
func LogTo(logger *slog.Logger) Option { return Option{func(c *choices) { c.logger = logger }} }

// Count returns the option that sets Config.Counting.
func Count() Option { return Option{func(c *choices) { c.counting = true }} }

// Configure reads the environment, and the options over it. It leaves the Identity to the caller.
func Configure[O ~struct{ apply func(*choices) }](options []O) (Config, error) {
	chosen := choices{settings: map[string]string{}}
	for _, o := range options {
		if apply := Option(o).apply; apply != nil {
			apply(&chosen)
		}
	}
	settings, err := config.Load(os.Environ(), chosen.settings)
	return Config{Settings: settings, Log: os.Stderr, Logger: chosen.logger, Counting: chosen.counting}, err
}
