package tutti_test

import (
	"io"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/startup"
	"github.com/tutti/tutti/internal/launcher"
)

// BenchmarkOverhead times the instructions of a small call. One goroutine plays the sender and then the receiver,
// so nothing waits and no line changes cores. `tutti bench` times whole calls.
func BenchmarkOverhead(b *testing.B) {
	settings, err := config.Load(nil, nil)
	if err != nil {
		b.Fatal(err)
	}
	worlds, err := startup.OnHeap(process.Config{Identity: launcher.Identity{Size: 2}, Settings: settings, Log: io.Discard})
	if err != nil {
		b.Fatal(err)
	}
	ctx, dst, src := b.Context(), make([]float32, 2), make([]float32, 2)
	for name, call := range map[string]func(*tutti.Comm) error{
		"bcast":  func(c *tutti.Comm) error { return tutti.Bcast(ctx, c, dst, 0) },
		"reduce": func(c *tutti.Comm) error { return tutti.Reduce(ctx, c, dst, src, tutti.Sum, 1) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, world := range worlds {
					if err := call(engine.HandleOf[tutti.Comm](world)); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
