package tune

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/topo"
)

const (
	loadTime = 250 * time.Millisecond // the kernel counts in hundredths of a second
	mostLoad = 0.3
)

// loadWarning is collective. It has the job sleep, and returns "" unless some rank's CPUs are busy all the same.
func loadWarning(ctx context.Context, world *tutti.Comm) (string, error) {
	if err := world.Barrier(ctx); err != nil {
		return "", err
	}
	most, err := tutti.AllreduceValue(ctx, world, tutti.Loc[float64]{Value: load(), Index: world.Rank()}, tutti.MaxLoc)
	if err != nil || most.Value <= mostLoad {
		return "", err
	}
	return fmt.Sprintf("Warning: other work took %.0f %% of the CPUs of rank %d, so these rules, the predicted ones above all, may be wrong. "+
		"Tune again on idle nodes.", 100*most.Value, most.Index), nil
}

// load returns the share of a short while in which the CPUs that this process may use are not idle.
func load() float64 {
	cpus, _ := topo.Allowed() // without them, there is no sign of any load
	busyBefore, allBefore := ticks(cpus)
	time.Sleep(loadTime)
	busy, all := ticks(cpus)
	return float64(busy-busyBefore) / float64(max(1, all-allBefore))
}

func ticks(cpus []int) (busy, all int64) {
	text, _ := os.ReadFile("/proc/stat") // likewise
	for line := range strings.Lines(string(text)) {
		var cpu int
		var user, nice, system, idle, disk, interrupts, soft, stolen int64
		_, err := fmt.Sscanf(line, "cpu%d %d %d %d %d %d %d %d %d", &cpu, &user, &nice, &system, &idle, &disk, &interrupts, &soft, &stolen)
		if err == nil && !strings.HasPrefix(line, "cpu ") && slices.Contains(cpus, cpu) {
			working := user + nice + system + interrupts + soft + stolen
			busy, all = busy+working, all+working+idle+disk
		}
	}
	return busy, all
}
