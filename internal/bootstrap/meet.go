package bootstrap

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/ranks"
)

// protocol changes whenever the messages or the contents of the segment do.
const protocol = 3

// A Meeting describes one rank's part in starting a job. Each of its four steps ends at a fence:
//
//  1. Rank 0 publishes a fresh run id, its terms and, if the ranks have none yet, the key.
//  2. Ranks go to their node's socket, named from the key and the run id. Those that find each other are a node.
//  3. The rank that came first creates the segment, and sends it to the others.
//  4. All enter the segment, and the lowest rank of each node publishes the node's record.
type Meeting struct {
	Identity
	Node       string            // ranks that differ in it are on different nodes
	Host       string            // the machine's name, for the record
	Terms      map[string]string // settings that all must share
	Timeout    time.Duration
	Goroutines bool // ranks may share a process

	// Stalled, if set, is called once if the meeting lasts StallAfter, by a rank that knows what it is waiting for.
	Stalled    func(awaited string)
	StallAfter time.Duration

	Layout func(ranks int) mpool.Config // for a node of so many
	// Enter runs once in each rank, and a leader's returns the Endpoint for the node's record.
	// No rank's Meet returns before it has run in all.
	Enter func(Place) (endpoint []byte, err error)
}

// A Place is what a rank knows once it has its node's segment.
type Place struct {
	Segment *mpool.Segment
	Ranks   []int  // those on this node, in rising order
	Secret  []byte // for proofs between the ranks of this run of the job
}

// Meet starts a job. It returns the modex on each node's leader, and nil on other ranks.
// After an error it has closed the segment.
func Meet(ctx context.Context, m Meeting) (modex Modex, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.Timeout, timeout(m.Timeout))
	defer cancel()
	defer m.Launcher.Close(ctx)
	if l, knows := m.Launcher.(interface{ awaited() string }); knows && m.Stalled != nil && m.StallAfter < m.Timeout {
		defer time.AfterFunc(m.StallAfter, func() {
			if awaited := l.awaited(); awaited != "" {
				m.Stalled(awaited)
			}
		}).Stop()
	}

	place, err := m.findPlace(ctx)
	if err == nil {
		modex, err = m.publish(ctx, place)
	}
	if err != nil && place.Segment != nil {
		err = errors.Join(err, place.Segment.Close())
	}
	return modex, err
}

// A greeting is rank 0's record at the first fence.
type greeting struct {
	Protocol int
	Run      string
	Key      []byte `json:",omitempty"`
	Terms    map[string]string
}

// greet returns rank 0's greeting. The failure is for the next fence.
func (m *Meeting) greet(ctx context.Context) (g greeting, failure, err error) {
	var record []byte
	if m.Rank == 0 {
		g = greeting{Protocol: protocol, Run: rand.Text(), Terms: m.Terms}
		if m.Key == (Key{}) {
			g.Key = []byte(NewSecret())
		}
		record, failure = json.Marshal(g)
	}
	if err := m.Launcher.Fence(ctx, record, failure); err != nil || m.Rank == 0 {
		return g, nil, err
	}
	if record, err = m.Launcher.Get(ctx, 0); err != nil {
		return g, nil, err
	}
	if json.Unmarshal(record, &g) != nil || g.Protocol != protocol {
		return g, otherVersion(m.Rank), nil
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(g.Terms)), slices.Sorted(maps.Keys(m.Terms))) {
		if g.Terms[name] != m.Terms[name] {
			return g, disagreement(name, g.Terms[name], m.Terms[name], m.Rank), nil
		}
	}
	return g, nil, nil
}

func (m *Meeting) findPlace(ctx context.Context) (place Place, err error) {
	g, failure, err := m.greet(ctx)
	if err != nil {
		return place, err
	}
	if g.Key != nil && failure == nil {
		m.Key, failure = KeyFrom(string(g.Key))
	}
	name := m.Key.derive("node socket", fmt.Appendln(nil, g.Run, os.Geteuid(), m.Node))
	r := &room{
		rank: m.Rank, secret: m.Key.derive("run", []byte(g.Run)), goroutines: m.Goroutines,
		address: &net.UnixAddr{Net: "unix", Name: socketName(name)},
	}
	defer r.close()
	if failure == nil {
		failure = r.arrive(ctx)
	}
	if err := m.Launcher.Fence(ctx, nil, failure); err != nil {
		return place, err
	}

	// Guests wait at the fence, and not on the socket, since a host's allgather may need their help.
	if r.creator == nil {
		place, failure = r.handOut(m.Layout)
	}
	if err := m.Launcher.Fence(ctx, nil, failure); err != nil {
		return place, err
	}
	if r.creator != nil {
		if place, failure = r.receive(); failure != nil {
			return place, m.Launcher.Fence(ctx, nil, failure)
		}
	}
	place.Secret = r.secret
	return place, nil
}

func (m *Meeting) publish(ctx context.Context, place Place) (Modex, error) {
	var record []byte
	endpoint, failure := m.Enter(place)
	if m.Rank == place.Ranks[0] {
		record = Record{ranks.Of(place.Ranks...), m.Host, endpoint}.encode()
	}
	if err := m.Launcher.Fence(ctx, record, failure); err != nil || record == nil {
		return nil, err
	}
	if len(place.Ranks) == m.Size {
		return record, nil
	}
	return collect(ctx, m.Launcher, m.Size)
}

func otherVersion(rank int) error {
	return fault.New(fault.ErrMismatch, "ranks 0 and %d were built with versions of Tutti that cannot work together", rank)
}

func disagreement(name, ofRankZero, value string, rank int) error {
	return fault.New(fault.ErrMismatch, "%s is %q on rank 0 but %q on rank %d; it must be the same on all", name, ofRankZero, value, rank)
}

func nameMissing(size int, there func(rank int) bool) string {
	const named = 8
	var ranks []string
	for rank := range size {
		if !there(rank) {
			ranks = append(ranks, fmt.Sprint(rank))
		}
	}
	switch {
	case len(ranks) == 0 || len(ranks) == size:
		return "the others"
	case len(ranks) == 1:
		return "rank " + ranks[0]
	case len(ranks) > named:
		return fmt.Sprintf("ranks %s and %d more", strings.Join(ranks[:named], ", "), len(ranks)-named)
	}
	return "ranks " + strings.Join(ranks, ", ")
}

// A timeout is the cause of a context that TUTTI_START_TIMEOUT has ended.
type timeout time.Duration

func (t timeout) Error() string { return time.Duration(t).String() }

// gaveUp explains a wait that ctx ended.
func gaveUp(ctx context.Context, awaited string) error {
	if t, ok := errors.AsType[timeout](context.Cause(ctx)); ok {
		return fault.New(fault.ErrLost, "waited %v for %s; every rank must call Init, as the same user and with any "+
			"TUTTI_JOB_KEY the same (TUTTI_START_TIMEOUT sets the wait)", t, awaited)
	}
	return fmt.Errorf("waiting for %s: %w", awaited, ctx.Err())
}
