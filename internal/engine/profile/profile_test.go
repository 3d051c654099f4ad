package profile

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tutti/tutti/internal/ranks"
)

// pipes are the peers of ranks that are goroutines.
type pipes struct {
	rank  int
	links [][]chan []byte // by sender and receiver
	// ahead is how far rank 0's clock is ahead of all the others'.
	ahead Time
}

func (p pipes) Send(to int, data []byte) error {
	if data = slices.Clone(data); p.rank == 0 && len(data) == 16 { // an answer with the time
		binary.NativeEndian.PutUint64(data, binary.NativeEndian.Uint64(data)+uint64(p.ahead))
	}
	p.links[p.rank][to] <- data
	return nil
}

func (p pipes) Receive(from int, data []byte) error {
	copy(data, <-p.links[from][p.rank])
	return nil
}

// record has each rank note the calls that it yields, as barriers of all.
func record(t *testing.T, size int, ahead Time, calls func(rank int, yield func(start, end Time))) (p *Profile) {
	links := make([][]chan []byte, size)
	for from := range links {
		for range size {
			links[from] = append(links[from], make(chan []byte))
		}
	}
	var all sync.WaitGroup
	for rank := range size {
		all.Go(func() {
			r, job := NewRecorder(), &Job{Peers: pipes{rank, links, ahead}, Rank: rank, Size: size}
			err := r.Begin(job)
			call := Call{Name: "barrier", Group: r.Group(ranks.UpTo(size)), Root: -1}
			calls(rank, func(start, end Time) {
				call.Start, call.End = atEpoch+start, atEpoch+end
				r.Collective(&call)
			})
			if n := len(call.Group.sequences["barrier"].samples); n > 4*allKept {
				t.Errorf("it keeps %d calls", n)
			}
			made, endErr := r.End(job)
			if err = cmp.Or(err, endErr); err != nil {
				t.Error(err)
			}
			if rank == 0 {
				p = made
			}
		})
	}
	all.Wait()
	return p
}

// In every other call one rank after the other is late, which a sample with a fixed stride would miss or take alone.
func TestASampleGivesTheWaitsOfAMillionCalls(t *testing.T) {
	const size, calls, period, delay, moving = 3, 1_000_000, 10_000, 6000, 1000
	p := record(t, size, 0, func(rank int, yield func(start, end Time)) {
		for i := range Time(calls) {
			start, last := i*period, i*period+i%2*delay
			if int(i/2%size) == rank {
				start = last
			}
			yield(start, last+moving)
		}
	})
	const want = calls / 2 * (size - 1) * delay / 1e9
	if got := p.Collectives[0].Waiting; !p.Sampled || math.Abs(got/want-1) > 0.01 || math.Abs(p.Ranks[1].Delayed*size/want-1) > 0.02 {
		t.Errorf("got %g s and %+v; want %g s in equal parts", got, p.Ranks, want)
	}
}

func TestClocksMayDiffer(t *testing.T) {
	const second, ahead = Time(time.Second), Time(time.Hour)
	synctest.Test(t, func(t *testing.T) {
		p := record(t, 6, ahead, func(rank int, yield func(start, end Time)) {
			switch rank {
			case 0:
				yield(ahead, ahead+3*second)
			case 5:
				yield(2*second, 3*second)
			default:
				yield(0, 3*second)
			}
		})
		if late := p.Collectives[0].Late; !slices.Equal(late, []Late{{5, 10}}) {
			t.Errorf("got %v; want five ranks to wait 2 s for the sixth", late)
		}
	})
}
