package tutti_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tutti/tutti"
)

// TestMain seeds the property tests. For others, pass -rapid.seed=0 and -rapid.checks=N.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "250", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var algebraNames = slices.Sorted(maps.Keys(algebras))

// drawStep draws evenly from a seed, because rapid's own draws favour small values.
func drawStep(seed uint64, size int) step {
	r := rand.New(rand.NewPCG(seed, 0))
	s := step{
		Kind: kinds[r.IntN(len(kinds))], Type: algebraNames[r.IntN(len(algebraNames))],
		Root: r.IntN(size), Skew: r.IntN(17), InPlace: r.IntN(3) == 0, Shared: r.IntN(4) == 0, Seed: seed,
	}
	// Lengths cluster round the powers of two, where the protocols change.
	bytes := min(1<<r.IntN(21), 4<<20/(size*size))
	s.Count = max(0, bytes/algebras[s.Type].size()+r.IntN(5)-2)
	if s.Type == "bulky" {
		s.Count, s.Skew = min(s.Count, 2), 0
		if size > 5 {
			s.Type = "affine"
		}
	}
	return s
}

func TestRandomProgramsMatchTheSerialReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := job{
			Size:   rapid.SampledFrom([]int{2, 3, 4, 5, 8, 9, 1, 17, 7, 24}).Draw(t, "ranks"),
			Mapped: rapid.Bool().Draw(t, "mapped"),
			Settings: map[string]string{
				"TUTTI_TRANSPORT":   rapid.SampledFrom([]string{"shm", "none"}).Draw(t, "transport"),
				"TUTTI_SINGLE_COPY": rapid.SampledFrom([]string{"off", "on"}).Draw(t, "single copy"),
			},
		}
		if rapid.Bool().Draw(t, "several nodes") && j.Size < 10 {
			j.Nodes = rapid.SliceOfN(rapid.IntRange(0, 2), j.Size, j.Size).Draw(t, "nodes")
			j.Settings["TUTTI_TRANSPORT"] = rapid.SampledFrom([]string{"shm,tcp", "tcp"}).Draw(t, "transports")
		}
		// Later communicators have shallow rings, and take staging buffers from each other.
		comms := rapid.SampledFrom([]int{1, 2, 12}).Draw(t, "communicators")
		seeds := rapid.SliceOfN(rapid.Uint64(), 1, 20).Draw(t, "steps")
		salt := rapid.Uint64().Draw(t, "salt")

		err := j.run(func(ctx context.Context, world *tutti.Comm) error {
			all := []*tutti.Comm{world}
			for len(all) < comms {
				c, err := world.Split(ctx, 0, -world.Rank()*(len(all)%2))
				if err != nil {
					return err
				}
				defer c.Close()
				all = append(all, c)
			}
			delays := rand.New(rand.NewPCG(salt, uint64(world.Rank())))
			for i, seed := range seeds {
				if delays.IntN(4*j.Size) == 0 {
					time.Sleep(time.Duration(delays.IntN(3000)) * time.Microsecond)
				}
				s := drawStep(seed*31+salt+uint64(i), j.Size)
				if err := algebras[s.Type].check(ctx, all[len(all)-1-int(s.Seed%7)%len(all)], s); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

// sweep runs every collective, in place and not, with each count and type.
func sweep(counts []int, types ...string) rankFunc {
	return func(ctx context.Context, c *tutti.Comm) error {
		for i, kind := range kinds {
			for _, count := range counts {
				for _, typ := range types {
					for _, inPlace := range []bool{false, true} {
						s := step{Kind: kind, Type: typ, Count: count, Root: (7*i + count) % c.Size(), InPlace: inPlace, Seed: uint64(i + count)}
						if err := algebras[typ].check(ctx, c, s); err != nil {
							return err
						}
					}
				}
			}
		}
		return nil
	}
}

func TestEveryCollectiveOnFewRanks(t *testing.T) {
	for _, size := range []int{1, 2, 3, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			onBoth(t, size, sweep([]int{0, 1, size - 1, 11, 2049}, "float32 sum", "affine"))
		})
	}
}

func TestEveryCollectiveWithBlocksLongerThanTheStaging(t *testing.T) {
	onBoth(t, 3, sweep([]int{100_003}, "uint64 min"))
}

func TestEveryCollectiveOn256Ranks(t *testing.T) {
	size := 256
	if testing.Short() {
		size = 70
	}
	if err := (job{Size: size}).run(sweep([]int{3}, "affine")); err != nil {
		t.Fatal(err)
	}
	err := job{Size: size, Mapped: true}.run(func(ctx context.Context, c *tutti.Comm) error { return sums(ctx, c, 30_000, 0) })
	if err != nil {
		t.Fatal(err)
	}
}
