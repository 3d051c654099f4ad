package tutti_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/engine/profile"
)

// profileOf runs a job with a profile, and returns that.
func profileOf(t *testing.T, j job, f rankFunc) (p profile.Profile) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.json")
	j.Mapped, j.Settings = true, map[string]string{"TUTTI_PROFILE": path}
	if err := j.run(f); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err = cmp.Or(err, json.Unmarshal(text, &p)); err != nil {
		t.Fatal(err)
	}
	return p
}

func rowOf(t *testing.T, p profile.Profile, name, communicator string) profile.Collective {
	t.Helper()
	i := slices.IndexFunc(p.Collectives, func(c profile.Collective) bool { return c.Name == name && c.Communicator == communicator })
	if i < 0 {
		t.Fatalf("no %s on %s in %+v", name, communicator, p.Collectives)
	}
	return p.Collectives[i]
}

// The ranks note when they enter, so the truth does not depend on how well they sleep.
func TestProfileNamesTheLateRankAndItsDelay(t *testing.T) {
	const size, late, calls = 5, 3, 4
	for _, nodes := range [][]int{nil, {0, 0, 1, 1, 2}} {
		var entered [calls][size]time.Time
		p := profileOf(t, job{Size: size, Nodes: nodes}, func(ctx context.Context, c *tutti.Comm) error {
			x := make([]float64, 100)
			for i := range calls {
				if c.Rank() == late {
					time.Sleep(150 * time.Millisecond)
				}
				entered[i][c.Rank()] = time.Now()
				if err := tutti.Allreduce(ctx, c, x, x, tutti.Sum); err != nil {
					return err
				}
			}
			return nil
		})
		var want float64
		for _, times := range entered {
			for _, at := range times {
				want += slices.MaxFunc(times[:], time.Time.Compare).Sub(at).Seconds()
			}
		}
		row := rowOf(t, p, "allreduce", "world")
		if row.Calls != size*calls || row.Bytes != 1024 || row.Late[0].Rank != late || math.Abs(row.Waiting/want-1) > 0.05 || p.Ranks[late].Delayed < 0.9*want {
			t.Errorf("got %+v and %+v; want %g s of waiting for rank %d", row, p.Ranks, want, late)
		}
		if site := row.Sites[0]; filepath.Base(site.File) != "profile_test.go" || site.Calls != row.Calls {
			t.Errorf("the site is %+v", site)
		}
	}
}

// Rank 2 comes last to the bcast, but by then rank 0 has had its data from rank 1.
func TestProfileBlamesTheRootForABcastThatEndedEarly(t *testing.T) {
	p := profileOf(t, job{Size: 4}, func(ctx context.Context, world *tutti.Comm) error {
		c, err := world.Split(ctx, world.Rank()/3, 0)
		if err != nil || c.Size() == 1 {
			return errors.Join(err, c.Close())
		}
		defer c.Close()
		time.Sleep([]time.Duration{0, 300, 1000}[c.Rank()] * time.Millisecond)
		if err := tutti.Bcast(ctx, c, []byte{1}, 1); err != nil || c.Rank() == 2 {
			return err
		}
		_, err = tutti.SendRecv(ctx, c, make([]int, 1), []int{1}, 1-c.Rank(), 1-c.Rank(), 0)
		return err
	})
	if row := rowOf(t, p, "bcast", "ranks 0-2"); len(row.Late) != 1 || row.Late[0].Rank != 1 || row.Ranks != 3 {
		t.Errorf("got %+v", row)
	}
	if len(p.Functions) != 1 || p.Functions[0].Name != "sendrecv" || p.Functions[0].Calls != 2 || p.Ranks[0].In[profile.PointToPoint] == 0 {
		t.Errorf("got %+v", p.Functions)
	}
}

func TestProfileKeepsNoRankFromHearingThatAnotherHasClosed(t *testing.T) {
	settings := map[string]string{"TUTTI_PROFILE": filepath.Join(t.TempDir(), "run.json")}
	err := job{Size: 2, Mapped: true, Settings: settings}.run(func(ctx context.Context, c *tutti.Comm) error {
		if c.Rank() == 0 {
			return nil
		}
		return fails(c.Barrier(ctx), tutti.ErrLost, "closed")
	})
	if err != nil {
		t.Error(err)
	}
}
