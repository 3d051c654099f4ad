package tcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/dial"
)

// Two ranks may dial each other at once, so the lower chooses: it greets on the first proven connection, whoever
// dialed it, and closes any other. The higher greets back. Neither sends data before the other has taken note, so a
// dial that fails because the peer has since closed never makes this rank give up on messages that have arrived.

const (
	// A rank whose connection is turned down expects another. Dialing again shows that the peer is still there.
	redials     = 100
	redialPause = 20 * time.Millisecond
	// Close gives a greeting this long to end, since a connection that it cut short could pass for a death.
	greetingTime = 200 * time.Millisecond
)

var errHungUp = errors.New("hung up on a new connection")

func (t *endpoint) identity() dial.Identity {
	return dial.Identity{Secret: t.cfg.Secret, ID: t.cfg.Rank}
}

// need returns a rank's link, and sees to it that there will be a connection.
func (t *endpoint) need(rank int) *link {
	l := t.link(rank)
	if !l.chosen && !l.dialed && rank != t.cfg.Rank {
		l.dialed = true
		t.workers.Go(func() { t.connect(l) })
	}
	return l
}

func (t *endpoint) connect(l *link) {
	host := "an unknown host"
	at, err := t.cfg.Locate(t.ctx, l.Rank)
	if err != nil {
		err = fmt.Errorf("cannot be located: %w", err)
	} else {
		host, err = at.Host, t.dial(l, at)
	}
	t.inBackground(func() {
		if !l.chosen && t.ctx.Err() == nil {
			l.Host, t.moved = host, true
			t.lose(l, err)
		}
	})
}

// lose gives up on a link that has no connection. If this rank lacks descriptors, the peer is not to blame.
func (t *endpoint) lose(l *link, reason error) {
	if shortage := fault.Shortage(reason); shortage != nil {
		l.Leave(true, &fault.RankError{Rank: t.cfg.Rank, Host: t.cfg.Host.Name, Err: shortage})
	} else {
		l.Lose(false, reason)
	}
}

// dial goes on until the link has a connection, or else says why it has none.
func (t *endpoint) dial(l *link, at dial.Endpoint) error {
	for range redials {
		if t.hasChosen(l) {
			return nil
		}
		conn, err := t.cfg.Host.Dial(t.ctx, t.identity(), l.Rank, at, t.cfg.Silence)
		if err != nil {
			return fmt.Errorf("has ended or is out of reach: %w", err)
		}
		if !t.negotiate(conn, at.Host) {
			time.Sleep(redialPause)
		}
	}
	return errHungUp
}

func (t *endpoint) hasChosen(l *link) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return l.chosen
}

func (t *endpoint) accept() {
	var starved time.Time
	for {
		conn, err := t.listener.Accept()
		if errors.Is(err, fault.ErrDescriptors) {
			if starved.IsZero() {
				starved = time.Now()
				t.cfg.Warn(fmt.Sprintf("a peer is kept waiting, since rank %d on %s %v", t.cfg.Rank, t.cfg.Host.Name, err))
			} else if time.Since(starved) > t.cfg.Silence {
				t.listener.Close() // so that the peer gets an error
			}
			continue
		}
		if starved = (time.Time{}); err != nil {
			return
		}
		if conn.Peer < 0 || conn.Peer >= t.cfg.Size || conn.Peer == t.cfg.Rank || dial.FailOnSilence(conn.Conn.(*net.TCPConn), t.cfg.Silence) != nil {
			conn.Close()
			continue
		}
		t.workers.Go(func() { t.negotiate(conn, "an unknown host") })
	}
}

// negotiate takes over a connection, and reports whether it was chosen.
func (t *endpoint) negotiate(conn *dial.Conn, host string) bool {
	defer conn.Close()
	defer context.AfterFunc(t.ctx, func() { _ = conn.SetDeadline(time.Now().Add(greetingTime)) })()
	lower := t.cfg.Rank < conn.Peer
	if !lower && hear(conn, &host) != nil {
		return false
	}
	l := t.choose(conn.Peer)
	if l == nil {
		return false
	}
	err := greet(conn, t.cfg.Host.Name)
	if err == nil && lower {
		err = hear(conn, &host)
	}
	t.inBackground(func() {
		if l.Host, t.moved = host, true; err != nil {
			l.Lose(false, explain(err, t.cfg.Host.Route(conn), errHungUp))
		} else if err := t.install(l, conn); err != nil {
			t.lose(l, fmt.Errorf("cannot be connected to: %w", err))
		}
	})
	return true
}

// choose returns a rank's link if it is still without a connection, and notes that it now has one.
func (t *endpoint) choose(rank int) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.link(rank)
	if l.chosen || l.Ended() {
		return nil
	}
	l.chosen = true
	return l
}

func (t *endpoint) install(l *link, conn *dial.Conn) error {
	s, err := adopt(conn.Conn.(*net.TCPConn))
	if err != nil {
		return err
	}
	if err := t.poller.add(s, l.Rank); err != nil {
		s.close()
		return err
	}
	l.socket, l.route = s, t.cfg.Host.Route(conn)
	t.push(l)
	return nil
}

// A greeting is the name of the sender's host, after its length. With it, errors can name a peer that was never located.
func greet(conn net.Conn, host string) error {
	host = host[:min(len(host), 255)]
	_, err := conn.Write(append([]byte{byte(len(host))}, host...))
	return err
}

func hear(conn net.Conn, host *string) error {
	var length [1]byte
	if _, err := io.ReadFull(conn, length[:]); err != nil {
		return err
	}
	name := make([]byte, length[0])
	if _, err := io.ReadFull(conn, name); err != nil {
		return err
	}
	*host = string(name)
	return nil
}
