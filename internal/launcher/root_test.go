package launcher

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

// wantFenceToFail takes some ranks to their first fence together.
func wantFenceToFail(t *testing.T, words string, ids ...Identity) {
	ctx, cancel := WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var all sync.WaitGroup
	for _, id := range ids {
		all.Go(func() {
			defer id.Launcher.Close(ctx)
			if err := id.Launcher.Fence(ctx, nil, nil); !errors.Is(err, fault.ErrMismatch) || !strings.Contains(err.Error(), words) {
				t.Errorf("rank %d got %v, want a mismatch that says %q", id.Rank, err, words)
			}
		})
	}
	all.Wait()
}

func joinWith(t *testing.T, from rankVariables, rank, size int, secret string) Identity {
	id, err := from.join(rank, size, secret)
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestBadStartNamesTheVariablesThatWereSet(t *testing.T) {
	for want, places := range map[string][][2]int{`WORLD_SIZE is "2" on rank 0`: {{0, 2}, {1, 3}}, "its own RANK,": {{0, 3}, {1, 3}, {1, 3}}} {
		secret := NewSecret()
		var job []Identity
		for _, place := range places {
			job = append(job, joinWith(t, torchVariables, place[0], place[1], secret))
		}
		wantFenceToFail(t, want, job...)
	}
}

func TestOtherProtocolVersionIsAnError(t *testing.T) {
	secret := NewSecret()
	c := joinWith(t, ownVariables, 1, 2, secret).Launcher.(*rootClient)
	go func() {
		if c.connect(t.Context()) == nil {
			_, _ = c.ask(t.Context(), request{Protocol: Protocol + 1, Size: 2}) // rank 0 shows the outcome
			c.Close(t.Context())
		}
	}()
	wantFenceToFail(t, "versions of Tutti", joinWith(t, ownVariables, 0, 2, secret))
}
