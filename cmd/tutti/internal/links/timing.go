package links

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tutti/tutti"
)

// A message's length says what it is. Any other than these is data, which the receiver drops.
const (
	farewell = 0
	ping     = 1
)

const (
	mostPings   = 200
	pingTime    = 10 * time.Millisecond
	streamTime  = 40 * time.Millisecond // the least that counts, so that buffers and bursts on the way do not
	firstStream = 16 << 10
	longestData = 4 << 20 // in one message
)

// send times the way to a rank that is in echo. A disturbance only ever adds time, so it takes the best.
func (w *worker) send(ctx context.Context, to int) (s Speed, err error) {
	s.Latency = math.Inf(1)
	if _, err := w.stream(ctx, to, 0); err != nil { // which connects
		return s, err
	}
	for i, spent := 0, time.Duration(0); i < 5 || i < mostPings && spent < pingTime; i++ {
		took, err := w.stream(ctx, to, 0)
		if err != nil {
			return s, err
		}
		s.Latency, spent = min(s.Latency, float64(took)/2e3), spent+took
	}
	trip := time.Duration(s.Latency * 2e3)
	for bytes, timed := firstStream, 0; timed < 2; {
		took, err := w.stream(ctx, to, bytes)
		if err != nil {
			return s, err
		}
		if took < streamTime+8*trip {
			bytes, timed, s.Bandwidth = 2*bytes, 0, 0
		} else {
			s.Bandwidth, timed = max(s.Bandwidth, math.Round(8e4*float64(bytes)/float64(took))/10), timed+1
		}
	}
	return s, tutti.Send(ctx, w.world, w.room(farewell), to, 0)
}

// stream returns how long it takes to send so many bytes, and to hear that they have come.
func (w *worker) stream(ctx context.Context, to, bytes int) (time.Duration, error) {
	began := time.Now()
	for ; bytes > 0; bytes -= longestData {
		if err := tutti.Send(ctx, w.world, w.room(min(bytes, longestData)), to, 0); err != nil {
			return 0, err
		}
	}
	if err := tutti.Send(ctx, w.world, w.room(ping), to, 0); err != nil {
		return 0, err
	}
	_, err := tutti.Recv(ctx, w.world, w.room(ping), to, 0)
	return time.Since(began), err
}

func (w *worker) echo(ctx context.Context, from int) error {
	for {
		got, err := tutti.Recv(ctx, w.world, w.room(longestData), from, 0)
		if err == nil && got.Count == ping {
			err = tutti.Send(ctx, w.world, w.room(ping), from, 0)
		}
		if err != nil || got.Count == farewell {
			return err
		}
	}
}

func (w *worker) room(bytes int) []byte {
	if w.buffer == nil {
		w.buffer = slices.Repeat([]byte{1}, longestData) // written, so that its pages are real
	}
	return w.buffer[:bytes]
}
