package bench

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/topo"
)

// The MPI driver in cmd/tutti/internal/compare follows this file step by step. Change them together.
const (
	warmUpCalls   = 2
	estimateCalls = 4
	maxTimings    = 4000    // of single calls
	maxCalls      = 100_000 // in timings of several

	// leastReturned is the size from which buffers are returned to the system between cells, and not during the next one.
	leastReturned = 1 << 20
)

// A timer is one rank's part in measuring.
type timer struct {
	Config
	world *tutti.Comm
	gate  *gate // nil across nodes
}

func newTimer(ctx context.Context, world *tutti.Comm, cfg Config) (t *timer, err error) {
	comm := engine.Of(world)
	crowded := []bool{comm.Crowded()}
	if err := tutti.Allreduce(ctx, world, crowded, crowded, tutti.LogicalOr); err != nil {
		return nil, err
	}
	if cfg.Method == "" && crowded[0] && cfg.Skew == 0 {
		cfg.Method = Loop
	}
	if cfg.Method = cmp.Or(cfg.Method, Gated); cfg.Method == Gated && comm.SpansNodes() {
		cfg.Method = Barrier
	}
	cfg.Budget = cmp.Or(cfg.Budget, config.BenchBudget)
	t = &timer{Config: cfg, world: world}
	if !comm.SpansNodes() && (cfg.Method == Gated || cfg.Method == Loop) {
		t.gate, err = newGate(ctx, world)
	}
	return t, err
}

func (t *timer) measure(ctx context.Context, cell Cell) (_ Result, err error) {
	comm := engine.Of(t.world)
	if !comm.SpansNodes() && cell.memory() > machineMemory() {
		return Result{}, cell.tooLarge(cell.memory())
	}
	if cell.largestBuffer() >= leastReturned {
		defer debug.FreeOSMemory()
	}
	var shared [][]byte
	defer func() {
		for _, memory := range shared {
			err = cmp.Or(err, tutti.Free(t.world, memory))
		}
	}()
	tr, err := newTrial(cell, t.world.Rank(), func(bytes int) ([]byte, error) {
		if !t.Alloc {
			return element.Bytes(make([]uint64, (bytes+7)/8))[:bytes], nil // words, for their alignment
		}
		memory, err := tutti.Alloc[byte](t.world, bytes)
		shared = append(shared, memory)
		return memory, err
	})
	if err != nil {
		return Result{}, err
	}
	if tr.group = t.world; cell.groups() > 1 {
		if tr.group, err = t.world.Split(ctx, t.world.Rank()%cell.groups(), 0); err != nil {
			return Result{}, err
		}
		defer func() { err = cmp.Or(err, tr.group.Close()) }()
	}
	tr.call = tr.element.bind(ctx, tr.group, tr)
	return t.run(ctx, cell, tr)
}

// run makes three batches of calls: to pay for page faults, to find how many fit in the budget, and for the record.
func (t *timer) run(ctx context.Context, cell Cell, tr *trial) (Result, error) {
	tr.spoil()
	if _, _, err := t.batch(ctx, tr, 1, warmUpCalls); err != nil {
		return Result{}, err
	}
	timings, each := estimateCalls, 1
	if !t.oneByOne() {
		timings, each = 2, estimateCalls
	}
	_, pace, err := t.batch(ctx, tr, timings, each)
	if err != nil {
		return Result{}, err
	}
	calls := int(max(stretches, min(t.Budget/max(1, pace), maxCalls)))
	timings = min(calls, maxTimings)
	if !t.oneByOne() {
		timings, each = stretches, calls/stretches
	}
	before, err := t.distance(ctx)
	if err != nil {
		return Result{}, err
	}
	times, _, err := t.batch(ctx, tr, timings, each)
	if err != nil {
		return Result{}, err
	}
	after, err := t.distance(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Summarize(cell, times)
	result.Distance = topo.Steady(before, after)
	result.Setup, result.Method, result.Calls = "tutti", t.Method, timings*each
	if t.Overlap != "" && tr.op.form != blocking {
		if result.Overlap, err = t.overlap(ctx, tr, timings, each); err != nil {
			return Result{}, err
		}
	}
	result.Algorithm, err = t.verify(ctx, tr)
	return result, err
}

func (t *timer) oneByOne() bool { return t.Method == Gated || t.Method == Barrier }

// batch makes timings of so many calls each. It returns the microseconds for a call in each, and how often a call can
// be made, with all that goes between two. Both are the same on every rank.
func (t *timer) batch(ctx context.Context, tr *trial, timings, each int) (times []float64, pace time.Duration, err error) {
	entered, left, spent := make([]int64, timings), make([]int64, timings), make([]int64, timings)
	for i := range timings {
		began := nanotime()
		if !t.warm() {
			tr.refill()
		}
		if entered[i], left[i], err = t.time(ctx, tr, i, each); err != nil {
			return nil, 0, err
		}
		spent[i] = nanotime() - began
	}

	ownLeft := slices.Clone(left)
	combine, divisor := tutti.Max, each*max(1, tr.op.messages)
	if t.Method == OSU && !tr.op.pair {
		combine, divisor = tutti.Sum, divisor*t.world.Size()
	}
	err = cmp.Or(t.reduce(ctx, entered, combine), t.reduce(ctx, left, combine), t.reduce(ctx, spent, tutti.Max))
	if err == nil && tr.op.isBarrier() && t.gate != nil && tr.ranks == t.world.Size() {
		err = t.agree(ctx, checkBarrier(tr.rank, entered, ownLeft))
	}
	for i := range timings {
		times = append(times, float64(left[i]-entered[i])/float64(divisor)/1e3)
	}
	return times, time.Duration(slices.Min(spent) / int64(each)), err
}

// time makes the calls of the nth timing. Without a gate, the clock counts from the end of the barrier before them.
func (t *timer) time(ctx context.Context, tr *trial, nth, calls int) (entered, left int64, err error) {
	var zero int64
	if t.gate != nil {
		err = t.gate.pass(ctx)
	} else {
		err = t.world.Barrier(ctx)
		zero = nanotime()
	}
	if t.Skew > 0 {
		delay := int64(t.Skew) * int64((tr.rank+nth)%tr.ranks) / int64(max(1, tr.ranks-1))
		for until := nanotime() + delay; nanotime() < until; {
			continue
		}
	}
	if t.Method == OSU && !tr.op.pair && !tr.op.isBarrier() {
		for ; calls > 0 && err == nil; calls-- {
			start := nanotime()
			err = tr.call()
			left += nanotime() - start
			err = cmp.Or(err, t.world.Barrier(ctx))
		}
		return 0, left, err
	}
	entered = nanotime()
	for ; calls > 0 && err == nil; calls-- {
		err = tr.call()
	}
	return entered - zero, nanotime() - zero, err
}

// verify checks one more call, since reading the timed calls' results would change what the next found in the caches.
func (t *timer) verify(ctx context.Context, tr *trial) (algorithm string, err error) {
	tr.spoil()
	if err := tr.call(); err != nil {
		return "", err
	}
	if !tr.op.pair && !tr.op.onRing() {
		algorithm = engine.Of(tr.group).Algorithm()
	}
	return algorithm, t.agree(ctx, tr.check())
}

func (t *timer) reduce(ctx context.Context, list []int64, op tutti.Op) error {
	return tutti.Allreduce(ctx, t.world, list, list, op)
}

// agree returns an error on every rank if any rank has one.
func (t *timer) agree(ctx context.Context, own error) error {
	culprit := []int64{-1}
	if own != nil {
		culprit[0] = int64(t.world.Rank())
	}
	if err := cmp.Or(own, t.reduce(ctx, culprit, tutti.Max)); err != nil || culprit[0] < 0 {
		return err
	}
	return fmt.Errorf("wrong result on rank %d", culprit[0])
}

func checkBarrier(rank int, lastEntered, left []int64) error {
	for i := range left {
		if early := lastEntered[i] - left[i]; early > 0 {
			return fmt.Errorf("wrong result on rank %d: it left %v before the last rank came", rank, time.Duration(early))
		}
	}
	return nil
}
