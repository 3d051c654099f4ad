package process

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// A Tone is how a message is marked: by a level in a logger, and by a label in plain text.
type Tone struct {
	level slog.Level
	label string
}

// The tones.
var (
	Detail  = Tone{slog.LevelDebug, ""} // for a logger only
	Fact    = Tone{slog.LevelInfo, ""}
	Warning = Tone{slog.LevelWarn, "warning: "}
	Stall   = Tone{slog.LevelWarn, "stall: "}
	Fatal   = Tone{slog.LevelError, ""}
)

// Say is the way out for all that a rank has to tell people.
func (cfg *Config) Say(t Tone, format string, args ...any) {
	message := strings.TrimPrefix(fmt.Sprintf(format, args...), "tutti: ")
	switch {
	case cfg.Logger != nil:
		cfg.Logger.LogAttrs(context.Background(), t.level, "tutti: "+message, slog.Int("rank", cfg.Rank))
	case t != Detail:
		fmt.Fprintf(cfg.Log, "tutti: %s%s\n", t.label, message)
	}
}

// ReportStall says what the rank has waited for, outside any call.
func (cfg *Config) ReportStall(awaited string) {
	cfg.Say(Stall, "rank %d has waited %v for %s", cfg.Rank, cfg.Settings.StallWarning, awaited)
}
