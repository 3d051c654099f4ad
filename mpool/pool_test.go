package mpool_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/testbed"
	"github.com/tutti/tutti/mpool"
)

// A block is an allocation, filled with its mark.
type block struct {
	place mpool.Offset[byte]
	n     int
	mark  byte
}

func TestAllocTakesTheFirstGapThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := create(t, "heap")
		p := pool(t, s, "a")
		base := allocAll(t, p)
		mpool.Free(p, base, poolSize)

		model := make([]byte, poolSize/unit) // nonzero for a unit in use
		units := func(n int) int { return max(1, (n+unit-1)/unit) }
		var live []block
		t.Repeat(map[string]func(*rapid.T){
			"alloc": func(t *rapid.T) {
				n := rapid.OneOf(rapid.IntRange(0, 3*unit), rapid.IntRange(60*unit, 200*unit)).Draw(t, "n")
				gap := bytes.Index(model, make([]byte, units(n)))
				place, err := mpool.Alloc[byte](p, n)
				if gap < 0 && errors.Is(err, fault.ErrNoMemory) {
					return
				}
				if err != nil || gap < 0 || int(place-base) != gap*unit || !holds(place.Slice(s, n), 0) {
					t.Fatalf("got byte %d, %v; want zeros at unit %d", place-base, err, gap)
				}
				b := block{place, n, byte(gap%255 + 1)}
				fill(place.Slice(s, n), b.mark)
				fill(model[gap:][:units(n)], 1)
				live = append(live, b)
			},
			"free": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(live)-1).Draw(t, "block")
				mpool.Free(p, live[i].place, live[i].n)
				clear(model[(live[i].place-base)/unit:][:units(live[i].n)])
				live = slices.Delete(live, i, i+1)
			},
			"": func(t *rapid.T) {
				for _, b := range live {
					if !holds(b.place.Slice(s, b.n), b.mark) {
						t.Fatalf("%+v was overwritten", b)
					}
				}
			},
		})
	})
}

func TestConcurrentAllocationsNeverOverlapOrLeak(t *testing.T) {
	onEachBacking(t, func(t *testing.T, s *mpool.Segment) {
		var workers sync.WaitGroup
		for seed := range uint64(6) {
			view := attach(t, s)
			p, random, mark := pool(t, view, "a"), rand.New(rand.NewPCG(seed, 0)), byte(seed+1)
			workers.Go(func() {
				for range 500 {
					n := random.IntN(poolSize / 4)
					place, err := mpool.Alloc[byte](p, n)
					if errors.Is(err, fault.ErrNoMemory) {
						continue
					}
					if err != nil || !holds(place.Slice(view, n), 0) {
						t.Errorf("seed %d: %d bytes at %d are not fresh: %v", seed, n, place, err)
						return
					}
					fill(place.Slice(view, n), mark)
					if runtime.Gosched(); !holds(place.Slice(view, n), mark) {
						t.Errorf("seed %d: %d bytes at %d were overwritten", seed, n, place)
					}
					mpool.Free(p, place, n)
				}
			})
		}
		workers.Wait()
		allocAll(t, pool(t, s, "a"))
	})
}

func TestOneProcessFreesWhatAnotherAllocated(t *testing.T) {
	const variable, inherited = "MPOOL_TEST_OFFSET", 3
	if offset, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		s, err := mpool.Attach(inherited)
		check(t, err)
		place := mpool.Offset[byte](offset)
		if !holds(place.Slice(s, poolSize), 7) {
			t.Fatal("the other process's data is not there")
		}
		mpool.Free(pool(t, s, "a"), place, poolSize)
		return
	}

	s := create(t, "memfd")
	p := pool(t, s, "a")
	place := allocAll(t, p)
	fill(place.Slice(s, poolSize), 7)

	file := os.NewFile(uintptr(duplicate(t, s.Descriptor())), "segment")
	defer file.Close()
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env, other.ExtraFiles = append(testbed.Environ(), fmt.Sprint(variable, "=", place)), []*os.File{file}
	if out, err := other.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	allocAll(t, p)
}

func TestExhaustingOnePoolLeavesTheOther(t *testing.T) {
	onEachBacking(t, func(t *testing.T, s *mpool.Segment) {
		a, b := pool(t, s, "a"), pool(t, s, "b")
		fill(mpool.Head[byte](a).Slice(s, twoPools[0].Head), 0xff)
		fill(allocAll(t, a).Slice(s, poolSize), 0xff)
		if _, err := mpool.Alloc[byte](a, 1); !errors.Is(err, fault.ErrNoMemory) || !strings.Contains(err.Error(), "the a pool") {
			t.Errorf("a full pool gave %v", err)
		}
		if *mpool.Head[uint64](b).In(s) != 0 {
			t.Error("the other pool's head was overwritten")
		}
		allocAll(t, b)
	})
}

func TestAllocRefusesImpossibleCounts(t *testing.T) {
	p := pool(t, create(t, "heap"), "a")
	for n, want := range map[int]error{
		-1:             fault.ErrArgument,
		poolSize/8 + 1: fault.ErrNoMemory,
		1 << 61:        fault.ErrNoMemory, // its size in bytes wraps to 0
		math.MaxInt:    fault.ErrNoMemory,
	} {
		if _, err := mpool.Alloc[uint64](p, n); !errors.Is(err, want) {
			t.Errorf("%d words: got %v, want %v", n, err, want)
		}
	}
}

func TestMisuseIsRefused(t *testing.T) {
	s, err := mpool.Create(mpool.Config{Pools: []mpool.PoolConfig{{Name: "a", Head: 8, Size: 4096}}})
	if err != nil {
		t.Fatal(err)
	}
	pool, _ := s.Pool("a")
	freed, _ := mpool.Alloc[int](pool, 1)
	mpool.Free(pool, freed, 1)
	for name, misuse := range map[string]func(){
		"no place":     func() { mpool.Offset[int](0).In(s) },
		"long head":    func() { mpool.Head[[200]byte](pool) },
		"free twice":   func() { mpool.Free(pool, freed, 1) },
		"free nothing": func() { mpool.Free(pool, mpool.Offset[int](0), 1) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s does not panic", name)
				}
			}()
			misuse()
		}()
	}
	if _, err := mpool.Create(mpool.Config{Pools: []mpool.PoolConfig{{Name: "a", Size: math.MaxInt}}}); !errors.Is(err, fault.ErrArgument) {
		t.Errorf("a huge pool: %v", err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	_, poolErr := s.Pool("a")
	_, allocErr := mpool.Alloc[int](pool, 1)
	_, _, extendErr := s.Extend(1)
	_, mapErr := s.Map(mpool.Extent{})
	for _, err := range []error{poolErr, allocErr, extendErr, mapErr} {
		if !errors.Is(err, fault.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	}
}
