package mux

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A cable is a pipe that can be cut without a word.
type cable struct {
	*io.PipeWriter
	cut *atomic.Bool
}

func (c cable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.PipeWriter.Write(p)
}

// linked runs body with a fake clock, and fails if it leaves every goroutine waiting.
func linked(t *testing.T, body func(t *testing.T, a, b *Link, cut *atomic.Bool)) {
	synctest.Test(t, func(t *testing.T) {
		fromA, toB := io.Pipe()
		fromB, toA := io.Pipe()
		cut := new(atomic.Bool)
		a, b := New(fromB, cable{toB, cut}), New(fromA, cable{toA, cut})
		defer time.AfterFunc(24*time.Hour, func() { panic("the test hangs") }).Stop()
		body(t, a, b, cut)
		a.Close()
		b.Close()
		toA.Close()
		toB.Close()
	})
}

func TestUnreadStreamHoldsUpOnlyItsOwnWriter(t *testing.T) {
	linked(t, func(t *testing.T, a, b *Link, _ *atomic.Bool) {
		const seed = 1
		sent := make([]byte, 5*window+7)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(sent)
		var finished atomic.Int32
		for id := range ID(2) {
			go func() {
				s := a.Stream(id)
				_, _ = s.Write(sent)
				finished.Add(1)
				s.Close()
			}()
		}
		for id := range ID(2) {
			if synctest.Wait(); finished.Load() != int32(id) {
				t.Errorf("%d writers have finished before stream %d is read", finished.Load(), id)
			}
			s := b.Stream(id)
			if got, err := io.ReadAll(s); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("seed %d: stream %d gave %d other bytes, %v", seed, id, len(got), err)
			}
			s.Close()
		}
		if synctest.Wait(); len(a.streams)+len(b.streams) != 0 {
			t.Errorf("closed streams are kept: %v, %v", a.streams, b.streams)
		}
	})
}

func TestReaderThatClosesFailsTheWriter(t *testing.T) {
	linked(t, func(t *testing.T, a, b *Link, _ *atomic.Bool) {
		time.AfterFunc(time.Second, func() { b.Stream(1).Close() })
		if n, err := a.Stream(1).Write(make([]byte, 2*window)); n != window || !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %d, %v", n, err)
		}
	})
}

func TestIdleLinkLivesAndCutOneFails(t *testing.T) {
	linked(t, func(t *testing.T, a, b *Link, cut *atomic.Bool) {
		const idle, patience = time.Minute, 5 * time.Second
		start := time.Now()
		a.SetPatience(patience)
		time.AfterFunc(idle, func() { cut.Store(true) })
		_, err := a.Stream(0).Read(make([]byte, 1))
		if late := time.Since(start) - idle - patience; !errors.Is(err, ErrSilent) || late.Abs() > time.Second {
			t.Errorf("got %v, %v late", err, late)
		}
		select {
		case <-b.Done():
			t.Error("an end with no limit to its patience gave up")
		case <-time.After(idle):
		}
	})
}

func TestStrayTextIsNoFrame(t *testing.T) {
	_, err := io.ReadAll(New(strings.NewReader("You have new mail.\n"), io.Discard).Stream(0))
	if !errors.Is(err, ErrGarbled) {
		t.Errorf("got %v", err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x02\x00\x00\x00hi\x03\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add([]byte("\x02\x00\x00\x00\x00\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, frames []byte) {
		if got, _ := io.ReadAll(New(bytes.NewReader(frames), io.Discard).Stream(0)); len(got) > len(frames) {
			t.Errorf("%d bytes became %d", len(frames), len(got))
		}
	})
}
