package tune

import (
	"context"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

func TestOtherWorkOnTheCPUsGetsAWarning(t *testing.T) {
	for range runtime.NumCPU() {
		hog := exec.CommandContext(t.Context(), "nice", "sh", "-c", "while :; do :; done")
		if err := hog.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = hog.Wait() })
	}
	tuttitest.Run(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		warning, err := loadWarning(ctx, world)
		if !strings.Contains(warning, "other work took") {
			t.Errorf("got %q", warning)
		}
		return err
	})
}
