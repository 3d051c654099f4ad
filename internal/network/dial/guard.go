package dial

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

const (
	mostPending = 256 // connections that have yet to prove themselves
	// A connection has this long for its proof, or only leastStay while newer ones wait for its place.
	// A member of the job that is too slow for that dials again.
	longestStay  = 10 * time.Second
	leastStay    = 50 * time.Millisecond
	mostRefusals = 3 // in a row and leastStay apart, that make a shortage of descriptors
)

// A Conn is a connection whose other end has proved the secret.
type Conn struct {
	net.Conn
	Peer int // the ID of the other end
}

// A Listener yields only proven connections, and drops the rest.
type Listener struct {
	me      Identity
	sockets []net.Listener
	proven  chan *Conn
	starved chan error
	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	pending []*handshake // oldest first
}

// A handshake is a connection that has yet to prove the secret.
type handshake struct {
	since time.Time
	evict context.CancelFunc
}

// Guard takes over sockets of any kind, and admits connections to them until Close.
func (me Identity) Guard(sockets ...net.Listener) *Listener {
	l := &Listener{me: me, sockets: sockets, proven: make(chan *Conn), starved: make(chan error, 1)}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	for _, socket := range sockets {
		l.workers.Go(func() { l.serve(socket) })
	}
	return l
}

// Accept returns the next proven connection, or [net.ErrClosed]. It may be called again after a [fault.ErrDescriptors],
// which comes again and again while a connection has to wait for want of them.
func (l *Listener) Accept() (*Conn, error) {
	select {
	case conn := <-l.proven:
		return conn, nil
	case err := <-l.starved:
		return nil, err
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Port returns the TCP port, or 0 if the sockets are of another kind.
func (l *Listener) Port() int { return portOf(l.sockets[0]) }

// Close closes the sockets, and the connections that Accept has not returned. A second call does nothing.
func (l *Listener) Close() error {
	if l.ctx.Err() != nil {
		return nil
	}
	l.cancel()
	err := closeAll(l.sockets)
	l.workers.Wait()
	return err
}

func (l *Listener) serve(socket net.Listener) {
	for refusals := 0; l.ctx.Err() == nil; {
		conn, err := socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // as a rule, the process is out of descriptors
			// Strangers may hold them, or a connection that is about to close.
			if !l.evictOldest(1) || !isCalled(socket) {
				refusals = 0
			} else if refusals++; refusals%mostRefusals == 0 {
				l.starve(err)
			}
			time.Sleep(leastStay)
			continue
		}
		refusals = 0
		ctx, evict := context.WithTimeout(l.ctx, longestStay)
		h := &handshake{evict: evict}
		l.enter(h)
		l.workers.Go(func() { l.authenticate(ctx, conn, h) })
	}
}

func (l *Listener) starve(err error) {
	if shortage := fault.Shortage(err); shortage != nil {
		select {
		case l.starved <- shortage:
		default: // the last one has yet to be taken
		}
	}
}

func (l *Listener) authenticate(ctx context.Context, conn net.Conn, h *handshake) {
	who, err := l.me.Admit(ctx, conn)
	l.leave(h)
	if err == nil {
		select {
		case l.proven <- &Conn{conn, who}:
			return
		case <-l.ctx.Done():
		}
	}
	conn.Close()
}

// enter adds a handshake to the pending ones, once there is room.
func (l *Listener) enter(h *handshake) {
	for !l.evictOldest(mostPending) {
		time.Sleep(time.Millisecond)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h.since = time.Now()
	l.pending = append(l.pending, h)
}

func (l *Listener) leave(h *handshake) {
	h.evict()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = slices.DeleteFunc(l.pending, func(other *handshake) bool { return other == h })
}

// evictOldest ends handshakes that have had their time until fewer than size are pending, and reports whether they are.
func (l *Listener) evictOldest(size int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.pending) >= size && time.Since(l.pending[0].since) > leastStay {
		l.pending[0].evict()
		l.pending = slices.Delete(l.pending, 0, 1)
	}
	return len(l.pending) < size
}
