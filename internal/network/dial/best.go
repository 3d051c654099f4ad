package dial

import (
	"context"
	"slices"
	"time"
)

const (
	stagger = 250 * time.Millisecond // the head start of each address over the next
	grace   = time.Second            // how long a proven address waits for a better one that is connected
)

// An attemptSet is the attempts on one endpoint, in order of preference.
type attemptSet struct {
	attempts []*attempt
	running  []*attempt
	ended    chan *attempt
	chosen   int // the first attempt that has succeeded, or len(attempts)
}

// best runs the attempts and returns the best that succeeds, or nil. It leaves no other running or connected.
func best(ctx context.Context, attempts []*attempt) (won *attempt) {
	ctx, cancel := context.WithCancel(ctx)
	s := attemptSet{attempts: attempts, ended: make(chan *attempt), chosen: len(attempts)}
	undecided := func() bool { return s.chosen == len(attempts) }

	for i := 0; i < len(attempts) && undecided(); i++ {
		s.running = append(s.running, attempts[i])
		go func() {
			attempts[i].run(ctx)
			s.ended <- attempts[i]
		}()
		s.await(time.After(stagger), func() bool { return undecided() && slices.Contains(s.running, attempts[i]) })
	}
	s.await(nil, undecided)
	// A busy peer answers its connections in any order, and that should not choose the network.
	s.await(time.After(grace), s.betterIsConnected)
	cancel()
	s.await(nil, func() bool { return true })

	for i, a := range attempts {
		if i == s.chosen {
			won = a
		} else if a.conn != nil {
			a.conn.Close()
		}
	}
	return won
}

// await notes the attempts that end, while any run, the condition holds and time is not up.
func (s *attemptSet) await(timeUp <-chan time.Time, while func() bool) {
	for len(s.running) > 0 && while() {
		select {
		case <-timeUp:
			return
		case a := <-s.ended:
			s.running = slices.DeleteFunc(s.running, func(other *attempt) bool { return other == a })
			if a.err == nil {
				s.chosen = min(s.chosen, slices.Index(s.attempts, a))
			}
		}
	}
}

func (s *attemptSet) betterIsConnected() bool {
	return slices.ContainsFunc(s.running, func(a *attempt) bool {
		return a.connected.Load() && slices.Contains(s.attempts[:s.chosen], a)
	})
}
