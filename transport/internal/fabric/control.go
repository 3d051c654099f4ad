package fabric

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

// These are the tags of control messages, which travel on the control transport.
const (
	hello    = iota // my host, a zero byte, and my address; whoever gets one first answers with its own
	ready           // I have connected, so your packets will not be dropped
	released        // I want nothing more from you
	refused         // our link is cut, and why
)

const usualControlSize = 4 << 10

func (t *Transport) write(l *link, tag int, text []byte) {
	// If it fails, Gone tells.
	_ = t.cfg.Control.Send(&transport.Request{Context: t.cfg.Context, Peer: l.Rank, Tag: tag, Data: text})
}

func (t *Transport) expectControl() {
	t.inbox = transport.Request{Context: t.cfg.Context, Peer: network.Any, Tag: network.Any, Data: t.inbox.Data}
	t.cfg.Control.Receive(&t.inbox)
}

// need returns a rank's link, and sees to it that there will be a connection.
func (t *Transport) need(rank int) *link {
	l := t.link(rank)
	if !l.greeted && rank != t.cfg.Rank {
		t.greet(l)
	}
	return l
}

func (t *Transport) greet(l *link) {
	l.greeted, l.Host, t.greeted = true, "an unknown host", append(t.greeted, l)
	address, err := []byte(nil), t.broken
	if err == nil {
		if address, err = t.device.Address(l.Rank); err != nil && t.evict() { // a connection's queues are locked memory too
			address, err = t.device.Address(l.Rank)
		}
	}
	if err != nil {
		t.cutOff(l, err)
		return
	}
	t.cfg.Control.Watch(t.cfg.Context, l.Rank)
	t.write(l, hello, slices.Concat([]byte(t.cfg.Site.IP.Name), []byte{0}, address))
}

// pollControl reads the control messages, and gives up on the peers that the control transport has lost.
func (t *Transport) pollControl() {
	// A peer's last control message comes before word of its end.
	var lost []*link
	for _, l := range t.greeted {
		if _, err := t.cfg.Control.Gone(t.cfg.Context, l.Rank); err != nil {
			lost = append(lost, l)
		}
	}
	for t.inbox.Done.Load() {
		if in := &t.inbox; in.Err == nil && in.Length <= len(in.Data) {
			t.read(in.Peer, in.Tag, string(in.Data[:in.Length]))
		} else if in.Err == nil {
			in.Data = make([]byte, in.Length) // the message stays for the next receive
		}
		t.expectControl()
	}
	for _, l := range lost {
		t.salvage(l)
		l.Leave(t.cfg.Control.Gone(t.cfg.Context, l.Rank))
		l.released = true
		t.disconnectLater(l)
	}
}

func (t *Transport) read(rank, tag int, text string) {
	l := t.link(rank)
	switch t.moved = true; tag {
	case hello:
		if t.closing && !l.greeted {
			return
		}
		host, address, _ := strings.Cut(text, "\x00")
		if t.need(rank).Host = host; l.disconnected {
			return
		}
		if err := t.device.Connect(rank, []byte(address)); err != nil {
			t.cutOff(l, err)
			return
		}
		t.write(l, ready, nil)
	case ready:
		l.ready = true
		t.push(l)
	case released:
		l.released = true
	case refused:
		t.salvage(l)
		l.Lose(true, t.explain(errors.New(text)))
		l.released = true
		t.disconnectLater(l)
	}
}

// salvage takes in what has arrived from a peer that is about to be lost.
func (t *Transport) salvage(l *link) {
	const rounds = 1000 // other peers may never fall silent
	for i := 0; i < rounds && t.collect(); i++ {
		t.pull(l, false)
	}
}

// cutOff ends a link on which the device has failed. The peer may be waiting, and have no other way to know.
func (t *Transport) cutOff(l *link, err error) {
	if !l.disconnected {
		l.Lose(true, t.explain(err))
		t.write(l, refused, []byte(err.Error()))
		t.disconnectLater(l)
	}
}

func (t *Transport) explain(err error) error {
	return fmt.Errorf("died or is cut off (%s: %w)", t.traits.Name, err)
}
