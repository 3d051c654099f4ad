package tutti

import (
	"log/slog"

	"github.com/tutti/tutti/internal/engine/process"
)

// An Option changes how [Init] sets up the job.
type Option process.Option

// WithSetting gives a setting, such as "TUTTI_VERBOSE", a value that prevails over the environment's.
func WithSetting(name, value string) Option { return Option(process.Set(name, value)) }

// WithLogger sends to a logger what this rank would print on standard error, with the attribute "rank".
// The end of the job is an error, stalls and fall-backs are warnings, and what TUTTI_VERBOSE and TUTTI_STATS ask for
// is information. Without TUTTI_VERBOSE, rank 0 logs the job's set-up at the debug level. A nil logger changes nothing.
func WithLogger(logger *slog.Logger) Option { return Option(process.LogTo(logger)) }

// WithStats has this rank count and time its collectives for [Comm.Stats], and prints nothing.
// Each call then reads the clock twice and takes a lock.
func WithStats() Option { return Option(process.Count()) }
