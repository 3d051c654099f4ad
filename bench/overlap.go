package bench

import (
	"context"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/tutti/tutti"
)

// Computing is what a rank does between the start of a request and its wait.
type Computing string

const (
	// Busy is a fixed amount of arithmetic, with no call in it.
	Busy Computing = "busy"

	// Poll is the same with a test of the request after every 10 µs.
	Poll Computing = "poll"

	// Sleep leaves the rank's CPU to the request. It stands in for a spare CPU on a machine that has none.
	Sleep Computing = "sleep"
)

var computings = []Computing{Busy, Poll, Sleep}

// An Overlap says how much of a request hides behind computing that takes about as long. Times are in microseconds.
type Overlap struct {
	Computing Computing `json:"computing"`
	Compute   float64   `json:"compute"` // of the computing alone
	Overall   float64   `json:"overall"` // from the request's start, through the computing, to the end of its wait

	// Percent is the part of the request's own time that does not show in Overall.
	Percent float64 `json:"percent"`
}

const pollEvery = 10 * time.Microsecond

// overlap returns the medians of several stretches, which share the timings. A machine's speed drifts by more than
// the differences that are sought, so only times from one stretch are compared.
func (t *timer) overlap(ctx context.Context, tr *trial, timings, each int) (*Overlap, error) {
	all := make([]*Overlap, stretches)
	for i := range all {
		var err error
		if all[i], err = t.overlapOnce(ctx, tr, timings/stretches, each); err != nil {
			return nil, err
		}
	}
	return medianOverlap(all), nil
}

// overlapOnce times the trial's request, then computing that lasts as long, and then the one inside the other. The
// computing is a fixed amount of work, since a loop that watched the clock would hide whatever took its CPU.
func (t *timer) overlapOnce(ctx context.Context, tr *trial, timings, each int) (_ *Overlap, err error) {
	typical := func(tr *trial) (microseconds float64) {
		var times []float64
		if err == nil {
			times, _, err = t.batch(ctx, tr, timings, each)
		}
		if err != nil {
			return 0
		}
		return median(times)
	}
	tr.meanwhile = nil
	pure := typical(tr)
	tr.meanwhile = t.Overlap.lasting(time.Duration(pure * 1e3))
	idle := *tr
	idle.op, idle.call = new(operation), func() error { tr.meanwhile(nil); return nil }
	o := &Overlap{Computing: t.Overlap, Compute: typical(&idle), Overall: typical(tr)}
	if pure > 0 {
		o.Percent = 100 * min(max(1-(o.Overall-o.Compute)/pure, 0), 1)
	}
	return o, err
}

// lasting returns a function that computes for about so long beside a request, which may be nil.
func (c Computing) lasting(d time.Duration) func(*tutti.Request) {
	if c == Sleep {
		return func(*tutti.Request) { sleepAsIfComputing(d) }
	}
	parts := 1
	if c == Poll {
		parts += int(d / pollEvery)
	}
	steps := int(float64(d)/stepTime()) / parts
	return func(r *tutti.Request) {
		for range parts {
			if arithmetic(steps); c == Poll && r != nil {
				r.Done()
			}
		}
	}
}

// arithmetic touches no memory, and each step needs the one before.
func arithmetic(steps int) {
	x := 0.0
	for range steps {
		x = x/2 + 1
	}
	runtime.KeepAlive(x)
}

// stepTime returns the nanoseconds in a step of arithmetic.
var stepTime = sync.OnceValue(func() float64 {
	const tries, steps = 9, 50_000
	least := int64(math.MaxInt64)
	for range tries {
		start := nanotime()
		arithmetic(steps)
		least = min(least, nanotime()-start)
	}
	return float64(max(1, least)) / steps
})

// medianOverlap returns the medians over those that are not nil, or nil.
func medianOverlap(all []*Overlap) *Overlap {
	var computing Computing
	var compute, overall, percent []float64
	for _, o := range all {
		if o != nil {
			computing, compute, overall, percent = o.Computing, append(compute, o.Compute), append(overall, o.Overall), append(percent, o.Percent)
		}
	}
	if percent == nil {
		return nil
	}
	return &Overlap{computing, median(compute), median(overall), median(percent)}
}
