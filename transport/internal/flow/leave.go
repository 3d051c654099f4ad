package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

// A departure is why a peer has left one context, or all.
type departure struct {
	err    error
	failed bool // as network.Network's Gone has it
}

// contexts is one context, or all.
type contexts struct {
	all bool
	one uint64
}

func (c contexts) has(context uint64) bool { return c.all || c.one == context }

// abandon fails a request. With a nil error its owner has forgotten it, and it is not touched.
func abandon(r *transport.Request, err error) {
	if err != nil {
		finish(r, err)
	}
}

// Forget is that of network.Transport. It tells the peers that watch the context, or hold part of a message in it.
func (e *Endpoint) Forget(context uint64, cause error) {
	if _, already := e.forgotten.find(context); already {
		return
	}
	in, text := contexts{one: context}, e.encodeCause(cause)
	e.forgotten.add(context, text)
	e.dropReceives(nil, in, nil)
	for _, p := range e.Busy() {
		if p.dropSends(in, nil) {
			e.addWatcher(context, p)
		}
	}
	for _, p := range e.senders(context) {
		p.dropUnfinished(in, nil)
		e.addWatcher(context, p)
	}
	e.dropUnexpected(context)
	for p, d := range e.watchers[context] {
		if d == nil {
			p.note(header{kind: closing, context: context}, text...)
		}
	}
	delete(e.watchers, context)
}

// senders returns the peers that are in the middle of a message in a context.
func (e *Endpoint) senders(context uint64) (peers []*Peer) {
	unfinished := func(a *arrival) bool { return a.context == context && !a.whole }
	for _, p := range e.busy {
		if slices.ContainsFunc(p.in.unfinished, unfinished) {
			peers = append(peers, p)
		}
	}
	for _, a := range e.unexpected {
		if unfinished(a) {
			peers = append(peers, a.peer)
		}
	}
	return peers
}

// Watch asks the peer to tell when it forgets a context. This rank will tell it the same, so a watch needs no undoing.
func (p *Peer) Watch(context uint64) {
	if _, forgotten := p.e.forgotten.find(context); !forgotten && p.e.addWatcher(context, p) {
		p.note(header{kind: watch, context: context})
	}
}

// WatchAwaited watches the peers that receives name. Most never wait for long, so this is for the slow path.
// A send needs no watch, since the peer that it waits for has its envelope.
func (e *Endpoint) WatchAwaited() {
	for _, r := range e.expected {
		if r.Peer != network.Any {
			e.peers[r.Peer].Watch(r.Context)
		}
	}
}

// watchedIn is the other side of Watch.
func (p *Peer) watchedIn(context uint64) {
	if cause, forgotten := p.e.forgotten.find(context); forgotten {
		p.note(header{kind: closing, context: context}, cause...)
	} else {
		p.e.addWatcher(context, p)
	}
}

// addWatcher reports whether the peer is new to the context's watchers.
func (e *Endpoint) addWatcher(context uint64, p *Peer) bool {
	if _, known := e.watchers[context][p]; known {
		return false
	}
	if e.watchers[context] == nil {
		e.watchers[context] = map[*Peer]*departure{}
	}
	e.watchers[context][p] = nil
	return true
}

// closed acts on the peer's word that it has forgotten a context.
func (p *Peer) closed(context uint64, cause []byte) {
	d, ok := p.decodeCause(cause)
	if !ok {
		p.Lose(true, errGarbled)
		return
	}
	if _, forgotten := p.e.forgotten.find(context); !forgotten {
		p.e.addWatcher(context, p)
		p.e.watchers[context][p] = d
	}
	p.fail(contexts{one: context}, d.err)
}

// Goodbye ends the stream to the peer, after what has been sent. Unfinished requests on it fail.
// What it still sends may be fed, for its notices.
func (p *Peer) Goodbye() {
	p.fail(contexts{all: true}, fault.ErrClosed)
	// The peer will have nobody to ask why this rank left them.
	for _, r := range p.e.forgotten.failures {
		p.note(header{kind: closing, context: r.first}, r.cause...)
	}
	p.note(header{kind: goodbye})
	if p.gone == nil {
		p.gone, p.parting = &departure{err: fault.ErrClosed}, true
	}
}

// Unheard returns the error of a Close that has waited in vain for the peer to take the goodbye.
func (p *Peer) Unheard(waited time.Duration) error {
	return p.blame(fmt.Sprintf("has taken nothing for %v, and may miss this rank's last messages; it is stopped, or its link is "+
		"dead (Close waits for twice TUTTI_LINK_TIMEOUT)", waited))
}

// Lose ends both streams, unless they have ended. The reason completes the words "rank 3 on cn2".
// Messages that have arrived whole can still be received.
func (p *Peer) Lose(failed bool, reason error) {
	p.Leave(failed, p.blame(reason.Error()))
}

// Leave is Lose with an error that names the rank already.
func (p *Peer) Leave(failed bool, err error) { p.leave(&departure{err, failed}) }

func (p *Peer) leave(d *departure) {
	if p.gone == nil {
		p.gone = d
		p.fail(contexts{all: true}, d.err)
	}
	p.out, p.parting = outbound{}, false
}

// Ended reports whether the peer has said goodbye or is lost.
func (p *Peer) Ended() bool { return p.gone != nil && !p.parting }

func (p *Peer) fail(in contexts, err error) {
	p.dropSends(in, err)
	p.dropUnfinished(in, err)
	p.e.dropReceives(p, in, err)
}

// Gone is that of network.Network.
func (e *Endpoint) Gone(context uint64, rank int) (failed bool, err error) {
	if p := e.peers[rank]; p != nil {
		if d := p.departure(context); d != nil {
			return d.failed, d.err
		}
	}
	return false, nil
}

func (p *Peer) departure(context uint64) *departure {
	if d := p.e.watchers[context][p]; d != nil {
		return d
	}
	return p.gone
}

// Tell is that of network.Network.
func (p *Peer) Tell(n network.Notice) {
	p.note(header{kind: notice, context: n.Context, number: n.Number, label: n.Label})
}

func (p *Peer) heard(context, number uint64, label [2]uint64) {
	if heard := p.e.cfg.Heard; heard != nil {
		heard(network.Notice{Context: context, Peer: p.Rank, Number: number, Label: label})
	}
}
