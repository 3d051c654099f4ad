package launcher

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/dial"
)

// Over TCP, the first rank of a host to reach the root relays for the others. So the root needs a descriptor for each
// host, and not for each rank.

// A frame is a part of one rank's connection to the root, on its way over the relay's.
type frame struct {
	Stream, Rank int
	Data         []byte // none at the stream's end
}

// A trunk is either end of a relay's connection.
type trunk struct {
	conn    net.Conn
	writing sync.Mutex
	pumps   sync.WaitGroup

	mu      sync.Mutex
	streams []net.Conn
}

// carry sends all that comes from one end of a stream.
func (t *trunk) carry(end net.Conn, stream, rank int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.streams = append(t.streams, make([]net.Conn, max(0, stream+1-len(t.streams)))...)
	t.streams[stream] = end
	t.pumps.Go(func() {
		for data, n := make([]byte, 4<<10), 1; n > 0; {
			n, _ = end.Read(data) // any error ends the stream
			t.writing.Lock()
			_ = json.NewEncoder(t.conn).Encode(frame{stream, rank, data[:n]}) // deliver meets the error too
			t.writing.Unlock()
		}
	})
}

func (t *trunk) end(stream int) net.Conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	if stream >= len(t.streams) {
		return nil
	}
	return t.streams[stream]
}

// deliver hands each frame to its stream, once notice has seen it, and ends all streams with the trunk.
func (t *trunk) deliver(frames *json.Decoder, notice func(frame)) {
	for f := (frame{}); frames.Decode(&f) == nil; f = (frame{}) {
		if notice(f); len(f.Data) == 0 {
			t.end(f.Stream).Close()
		} else {
			_, _ = t.end(f.Stream).Write(f.Data) // its pump meets the error too
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, end := range t.streams {
		if end != nil {
			end.Close()
		}
	}
}

// A relay is a host's end of a trunk.
type relay struct {
	trunk
	listener *dial.Listener
	shortage atomic.Pointer[error] // for which it has hung up
}

func startRelay(root net.Conn, listener *dial.Listener) *relay {
	r := &relay{trunk: trunk{conn: root}, listener: listener}
	_ = json.NewEncoder(root).Encode(request{Ask: askToRelay, Protocol: Protocol}) // deliver meets the error too
	r.pumps.Go(func() {
		for stream := 0; ; stream++ {
			conn, err := listener.Accept()
			if errors.Is(err, fault.ErrDescriptors) {
				r.shortage.Store(&err)
				root.Close()
			}
			if err != nil {
				return
			}
			r.carry(conn, stream, conn.Peer)
		}
	})
	// The root says nothing until all have come, or the start has failed. A rank that starts again must then find no relay.
	shut := sync.OnceFunc(func() { listener.Close() })
	go func() {
		r.deliver(json.NewDecoder(root), func(frame) { shut() })
		shut()
	}()
	return r
}

// close waits for the host's other ranks, which once ctx has ended need only hear why.
func (r *relay) close(ctx context.Context) {
	r.listener.Close()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(linger, func() { r.conn.Close() }) })()
	r.pumps.Wait()
	r.conn.Close()
}

// serveRelay is the root's end of a trunk.
func (s *rootServer) serveRelay(conn *dial.Conn, frames *json.Decoder) {
	t := &trunk{conn: conn}
	t.deliver(frames, func(f frame) {
		if t.end(f.Stream) == nil {
			near, far := net.Pipe()
			t.carry(near, f.Stream, f.Rank)
			go s.serve(&dial.Conn{Conn: far, Peer: f.Rank})
		}
	})
}
