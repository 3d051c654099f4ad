package launcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/dial"
)

// linger is how long a root whose start-up has failed stays to tell latecomers why.
const linger = 500 * time.Millisecond

// A rootServer holds the fences and the records for rootClients. Each has a goroutine.
type rootServer struct {
	size     int
	from     rankVariables
	listener *dial.Listener
	failed   chan struct{} // closed when failure is set
	over     chan struct{} // closed when every rank has come and gone

	mu        sync.Mutex
	conns     map[int]*dial.Conn // by rank, of all that have come
	waiting   map[int][]byte     // the ranks at the fence, with their records
	published map[int][]byte
	gone      []int
	failure   error
	lacked    string // the ranks that were missing then
}

func serveRoot(listener *dial.Listener, size int, from rankVariables) *rootServer {
	s := &rootServer{
		size: size, from: from, listener: listener, failed: make(chan struct{}), over: make(chan struct{}),
		conns: map[int]*dial.Conn{}, waiting: map[int][]byte{},
	}
	go func() {
		for {
			switch conn, err := listener.Accept(); {
			case err == nil:
				go s.serve(conn)
			case errors.Is(err, fault.ErrDescriptors):
				s.starve(err)
			default:
				return
			}
		}
	}()
	return s
}

// starve ends the start. The ranks that hear of it hang up, which makes room to tell the rest.
func (s *rootServer) starve(shortage error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail(fmt.Errorf("rank 0, which needs a connection from each of its host's ranks and from each other host, %w", shortage))
}

func (s *rootServer) close(ctx context.Context) {
	s.mu.Lock()
	if len(s.conns) == 0 { // not even its own rank has come, having found another root on another host
		s.fail(fault.ErrMismatch)
	}
	s.mu.Unlock()
	select {
	case <-s.over:
	case <-ctx.Done():
	case <-s.failed:
		select {
		case <-s.over:
		case <-time.After(linger):
		}
	}
	s.listener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		conn.Close()
	}
}

func (s *rootServer) serve(conn *dial.Conn) {
	defer conn.Close()
	var r request
	requests := json.NewDecoder(conn)
	if requests.Decode(&r) != nil {
		return
	}
	if r.Ask == askToRelay && r.Protocol == Protocol {
		s.serveRelay(conn, requests)
		return
	}
	if !s.admit(conn, r) {
		return
	}
	for ok := true; ok; ok = requests.Decode(&r) == nil {
		s.answer(conn, r)
		r = request{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gone = append(s.gone, conn.Peer); len(s.gone) == s.size {
		close(s.over)
	}
	s.checkFence()
}

// send ignores errors, which the connection's reader will meet too.
func send(conn *dial.Conn, r reply) { _ = json.NewEncoder(conn).Encode(r) }

func (s *rootServer) admit(conn *dial.Conn, hello request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	rank := conn.Peer
	if s.conns[rank] != nil {
		s.fail(fault.New(fault.ErrMismatch,
			"two processes are rank %d; each needs its own %s, and each job its own TUTTI_JOB_KEY", rank, s.from.rank))
		send(conn, reply{Failure: failureOf(s.failure)})
		return false
	}
	if hello.Protocol != Protocol {
		s.fail(OtherVersion(rank))
	} else if hello.Size != s.size {
		s.fail(Disagreement(s.from.size, fmt.Sprint(s.size), fmt.Sprint(hello.Size), rank))
	}
	// A rank that is let go may call Init again, and must then find no root.
	if s.conns[rank] = conn; len(s.conns) == s.size && s.failure == nil {
		s.listener.Close()
	}
	return true
}

func (s *rootServer) answer(conn *dial.Conn, r request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rank := conn.Peer
	if err := r.Failure.err(); err != nil {
		s.fail(ofRank(rank, err))
	}
	switch {
	case r.Ask == askMissing:
		send(conn, reply{Missing: cmp.Or(s.lacked, s.missing())})
		s.fail(s.left(rank))
	case s.failure != nil:
		send(conn, reply{Failure: failureOf(s.failure)})
	case r.Ask == askRecords:
		send(conn, reply{Records: s.published})
	default:
		s.waiting[rank] = r.Record
		s.checkFence()
	}
}

// checkFence lets the waiting ranks go, if all have come or one never will.
func (s *rootServer) checkFence() {
	if len(s.waiting) > 0 && len(s.gone) > 0 {
		s.fail(s.left(s.gone[0]))
	}
	if len(s.waiting) < s.size {
		return
	}
	s.published = map[int][]byte{}
	for rank, record := range s.waiting {
		if record != nil {
			s.published[rank] = record
		}
	}
	s.release()
}

func (s *rootServer) release() {
	for rank := range s.waiting {
		send(s.conns[rank], reply{Failure: failureOf(s.failure), Missing: s.lacked})
	}
	clear(s.waiting)
}

func (s *rootServer) fail(err error) {
	if s.failure == nil {
		s.failure, s.lacked = err, s.missing()
		close(s.failed)
	}
	s.release()
}

func (s *rootServer) left(rank int) error {
	if _, waited := s.waiting[rank]; waited {
		return fault.New(fault.ErrLost, "rank %d left during start-up, while waiting for %s", rank, s.missing())
	}
	return fault.New(fault.ErrLost, "rank %d left during start-up", rank)
}

// missing names the ranks that are not at the fence.
func (s *rootServer) missing() string {
	return nameMissing(s.size, func(rank int) bool {
		_, there := s.waiting[rank]
		return there
	})
}
