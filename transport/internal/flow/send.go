package flow

import (
	"slices"

	"github.com/tutti/tutti/transport"
)

// outbound is the stream to a peer.
type outbound struct {
	sends  []*send // in the order in which they were started
	opened uint64  // messages so far
	credit int

	notes []byte // whole frames without data, which go as soon as the current one ends

	// What is being written: head, from written on, and then data, which belongs to current.
	head    []byte
	written int
	data    []byte
	current *send
}

type send struct {
	*transport.Request
	opened  bool
	number  uint64
	framed  int // bytes that are in frames so far
	allowed int // bytes that credit or a clear-to-send covers; negative if credit did not even cover the envelope
}

// ready reports whether the send has a frame to go. A message that is cleared to send ends with one even if it has no data.
func (s *send) ready() bool { return !s.opened || s.framed < s.allowed || s.allowed == len(s.Data) }

func (o *outbound) writing() bool { return o.written < len(o.head) || len(o.data) > 0 }
func (o *outbound) pending() bool { return o.writing() || len(o.notes) > 0 }

// Send starts a send to the peer.
func (p *Peer) Send(r *transport.Request) {
	if d := p.departure(r.Context); d != nil {
		finish(r, d.err)
		return
	}
	s := p.e.sends.get()
	s.Request, p.out.sends = r, append(p.out.sends, s)
	p.enlist()
}

// note queues a frame that is not part of a message.
func (p *Peer) note(h header, text ...byte) {
	if h.size = len(text); p.gone == nil {
		p.out.notes = append(h.appendTo(p.out.notes), text...)
		p.enlist()
	}
}

// HasOutput reports whether there is anything to write.
func (p *Peer) HasOutput() bool { return p.out.pending() || p.out.next() != nil }

// Output returns the next bytes of the stream, in two parts. They stay valid until the next call of any method,
// which is Wrote if the carrier wrote some.
func (p *Peer) Output() (head, data []byte) {
	o := &p.out
	if !o.writing() {
		p.compose()
	}
	return o.head[o.written:], o.data
}

// Wrote moves past the first n bytes of Output.
func (p *Peer) Wrote(n int) {
	o := &p.out
	ofHead := min(n, len(o.head)-o.written)
	o.written, o.data = o.written+ofHead, o.data[n-ofHead:]
	if o.writing() {
		return
	}
	s := o.current
	if o.current, o.data = nil, nil; s != nil && s.framed == len(s.Data) && s.allowed == len(s.Data) {
		o.sends = remove(o.sends, s)
		finish(s.Request, nil)
		p.e.sends.put(s)
	}
}

// Sending returns the context of the request whose buffer is the data of Output, and what follows that.
func (p *Peer) Sending() (context uint64, rest Rest) {
	s := p.out.current
	return s.Context, restOf(s.number, s.Data[s.framed:])
}

// LoopBack carries the stream from this rank to itself, and reports whether there was anything in it.
func (p *Peer) LoopBack() (moved bool) {
	for ; p.HasOutput(); moved = true {
		head, data := p.Output()
		p.Feed(head)
		p.Feed(data)
		p.Wrote(len(head) + len(data))
	}
	return moved
}

// next returns the oldest send that can go on, if any.
func (o *outbound) next() *send {
	for _, s := range o.sends[:min(len(o.sends), mostUnfinished)] {
		if s.ready() {
			return s
		}
	}
	return nil
}

// compose starts the next write: the notes, and a frame of the next send.
func (p *Peer) compose() {
	o := &p.out
	p.repayInPassing()
	if cap(o.head) > mostKept {
		o.head = nil
	}
	o.head, o.written, o.notes = append(o.head[:0], o.notes...), 0, o.notes[:0]
	s := o.next()
	if s == nil {
		return
	}
	h := header{kind: sequel, number: s.number}
	if !s.opened {
		h = header{kind: opening, credit: o.spend(len(s.Data)), context: s.Context, tag: s.Tag, length: len(s.Data), label: s.Label}
		s.opened, s.number, s.allowed = true, o.opened, h.credit-envelopeCost
		o.opened++
	}
	h.size = min(max(s.allowed-s.framed, 0), MostFrame)
	o.head, o.data, o.current = h.appendTo(o.head), s.Data[s.framed:][:h.size], s
	s.framed += h.size
}

// mostKept is the largest head that is worth reusing. Only dropSends makes a long one.
const mostKept = 4 << 10

// cleared lets all of a message go. The message may have been dropped meanwhile.
func (p *Peer) cleared(number uint64) {
	if i := slices.IndexFunc(p.out.sends, func(s *send) bool { return s.opened && s.number == number }); i >= 0 {
		p.out.sends[i].allowed = len(p.out.sends[i].Data)
	}
}

// dropSends ends the sends in some contexts, and reports whether the peer has heard of any.
func (p *Peer) dropSends(in contexts, err error) (opened bool) {
	o := &p.out
	o.sends = slices.DeleteFunc(o.sends, func(s *send) bool {
		if !in.has(s.Context) {
			return false
		}
		if s == o.current { // a frame that has begun must end, so its rest is copied
			o.head, o.data, o.current = append(o.head, o.data...), nil, nil
		}
		opened = opened || s.opened
		abandon(s.Request, err)
		p.e.sends.put(s)
		return true
	})
	return opened
}
