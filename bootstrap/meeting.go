package bootstrap

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/mpool"
)

// A meeting is one rank's part in starting a job. Each of its four steps ends at a fence:
//
//  1. Rank 0 publishes a fresh run id, its terms and, if the ranks have none yet, the key.
//  2. Ranks go to their node's socket, named from the key and the run id. Those that find each other are a node.
//  3. The rank that came first creates the segment, and sends it to the others.
//  4. All enter the segment, and the lowest rank of each node publishes the node's record.
type meeting struct {
	Config
	key        launcher.Key // if it is zero, rank 0 makes one
	stalled    func(awaited string)
	stallAfter time.Duration
}

// run has closed the segment if it returns an error.
func (m *meeting) run(ctx context.Context) (*Job, error) {
	timeout := cmp.Or(m.Timeout, config.UsualStart)
	ctx, cancel := launcher.WithTimeout(ctx, timeout)
	defer cancel()
	defer m.Launcher.Close(ctx)
	if l, knows := m.Launcher.(interface{ Awaited() string }); knows && m.stalled != nil && m.stallAfter < timeout {
		defer time.AfterFunc(m.stallAfter, func() {
			if awaited := l.Awaited(); awaited != "" {
				m.stalled(awaited)
			}
		}).Stop()
	}

	job, err := m.findNode(ctx)
	if err == nil {
		job.Modex, err = m.publish(ctx, &job)
	}
	switch {
	case err == nil:
		return &job, nil
	case job.Segment != nil:
		if m.Undo != nil {
			err = errors.Join(err, m.Undo())
		}
		err = errors.Join(err, job.Segment.Close())
	}
	return nil, err
}

// A greeting is rank 0's record at the first fence.
type greeting struct {
	Protocol int
	Run      string
	Key      []byte `json:",omitempty"`
	Terms    map[string]string
}

// greet returns rank 0's greeting. The failure is for the next fence.
func (m *meeting) greet(ctx context.Context) (g greeting, failure, err error) {
	var record []byte
	if m.Rank == 0 {
		g = greeting{Protocol: launcher.Protocol, Run: rand.Text(), Terms: m.Terms}
		if m.key == (launcher.Key{}) {
			g.Key = []byte(launcher.NewSecret())
		}
		record, failure = json.Marshal(g)
	}
	if err := m.Launcher.Fence(ctx, record, failure); err != nil || m.Rank == 0 {
		return g, nil, err
	}
	if record, err = m.Launcher.Get(ctx, 0); err != nil {
		return g, nil, err
	}
	if json.Unmarshal(record, &g) != nil || g.Protocol != launcher.Protocol {
		return g, launcher.OtherVersion(m.Rank), nil
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(g.Terms)), slices.Sorted(maps.Keys(m.Terms))) {
		if g.Terms[name] != m.Terms[name] {
			return g, launcher.Disagreement(name, g.Terms[name], m.Terms[name], m.Rank), nil
		}
	}
	return g, nil, nil
}

func (m *meeting) findNode(ctx context.Context) (job Job, err error) {
	g, failure, err := m.greet(ctx)
	if err != nil {
		return job, err
	}
	if g.Key != nil && failure == nil {
		m.key, failure = launcher.KeyFrom(string(g.Key))
	}
	name := m.key.Derive("node socket", fmt.Appendln(nil, g.Run, os.Geteuid(), m.Node))
	r := &rendezvous{
		rank: m.Rank, secret: m.key.Derive("run", []byte(g.Run)), goroutines: m.Goroutines,
		address: &net.UnixAddr{Net: "unix", Name: launcher.SocketName(name)},
	}
	defer r.close()
	if failure == nil {
		failure = r.arrive(ctx)
	}
	if err := m.Launcher.Fence(ctx, nil, failure); err != nil {
		return job, err
	}

	// Clients wait at the fence, and not on the socket, since a host's allgather may need their help.
	if r.creator == nil {
		job, failure = r.handOut(m.segmentFor)
	}
	if err := m.Launcher.Fence(ctx, nil, failure); err != nil {
		return job, err
	}
	if r.creator != nil {
		if job, failure = r.receive(); failure != nil {
			return job, m.Launcher.Fence(ctx, nil, failure)
		}
	}
	job.Rank, job.Size, job.NodeRank, job.Secret = m.Rank, m.Size, slices.Index(job.Neighbours, m.Rank), r.secret
	return job, nil
}

func (m *meeting) segmentFor(ranks int) mpool.Config {
	cfg := mpool.Config{Backings: m.Backings}
	if m.Pools != nil {
		cfg.Pools = m.Pools(ranks)
	}
	return cfg
}

func (m *meeting) publish(ctx context.Context, job *Job) (Modex, error) {
	var (
		endpoint, record []byte
		failure          error
	)
	if m.Enter != nil {
		endpoint, failure = m.Enter(job)
	}
	if job.NodeRank == 0 {
		host, _ := os.Hostname() // a record does without
		record = encodeRecord(ranks.Of(job.Neighbours...), cmp.Or(m.Host, host), endpoint)
	}
	if err := m.Launcher.Fence(ctx, record, failure); err != nil || record == nil {
		return nil, err
	}
	if len(job.Neighbours) == m.Size {
		return record, nil
	}
	return collect(ctx, m.Launcher, m.Size)
}
