package board

import (
	"context"
	"math"

	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/wait"
)

// A stamp orders all the messages of a communicator: the call's number, and below it the message's.
//
// Memory order. There are two hand-overs, each a release store that an acquire load reads: on arm64, STLR and LDAR,
// which is what wait.Publish and Go's atomics are there. A slot's stamp hands its payload and the staging buffer's bytes to
// readers, and an ack's passed hands them back, so a reader's reads cannot follow the poster's next writes. The third
// order, of a reader's reads before its last look for a failure, is in IsWhole. test/model/slots.pml checks the protocol.
//
// There is no deadlock because of that order. To post a message a rank waits only for the readers of an earlier one,
// and it posts each message before it waits to take a later one.
type stamp uint64

// never is the stamp of no message.
const never stamp = math.MaxUint64

func (s stamp) call() uint32 { return uint32(s >> 32) }

// before is right while the two are less than 2³¹ calls apart, which renew sees to.
func (s stamp) before(t stamp) bool { return int64(s-t) < 0 }

func (p *Port) stamp(message int) stamp { return stamp(p.number)<<32 | stamp(uint32(message)) }

// next returns the first stamp of the next call.
func (p *Port) next() stamp { return stamp(p.number+1) << 32 }

// index spaces calls out, so that a short one does not need the slots of the one before. The stride is odd,
// so that calls of one message use the whole ring.
func (p *Port) index(s stamp) int { return int(p.stride*s.call()+uint32(s)) & (p.board.depth - 1) }

// Release promises that this rank is done with all messages before the given one.
func (p *Port) Release(message int) { p.passTo(p.stamp(message)) }

func (p *Port) passTo(s stamp) {
	wait.Publish(&p.ack.passed, uint64(s))
	p.bells.Passed.Ring()
}

func (p *Port) passed(peer int) stamp { return stamp(p.board.acks[peer].passed.Load()) }

// A posting is a message that this rank has posted. Its readers are dropped once they are known to be done.
type posting struct {
	stamp   stamp
	readers plan.Readers
}

// isFree reports whether a message's readers have passed it. A peer that has posted in a later call has, so in a run of
// calls that go both ways nobody ever reads another's ack.
func (p *Port) isFree(m *posting) bool {
	for peer := range m.readers.All {
		if peer == p.self || m.stamp.before(p.seen[peer]) {
			continue
		}
		if p.seen[peer] = p.passed(peer); !m.stamp.before(p.seen[peer]) {
			p.awaited = awaited{peer: peer, stamp: m.stamp}
			return false
		}
	}
	m.readers[0] = plan.Members{}
	return true
}

// areFree is isFree for the messages up to last, in so many slots from that of a stamp.
func (p *Port) areFree(from stamp, slots int, last stamp) bool {
	for i := range min(slots, len(p.postings)) {
		if m := &p.postings[p.index(from+stamp(i))]; m.readers[0].Stride > 0 && !last.before(m.stamp) && !p.isFree(m) {
			return false
		}
	}
	return true
}

func (p *Port) allAreFree(last stamp) bool {
	return last == never || p.areFree(0, len(p.postings), last)
}

// drained reports whether no peer will read a message any more. Any goroutine may call it.
func (p *Port) drained(s stamp) bool {
	for peer := range p.size {
		if peer != p.self && s != never && !s.before(p.passed(peer)) && !p.board.acks[peer].closed.Load() {
			return false
		}
	}
	return true
}

// awaited is what a port last stopped for: that a peer post a message in a slot or, without one, pass a message.
type awaited struct {
	peer  int
	stamp stamp
	slot  *Slot
}

func (p *Port) isReady() bool {
	if a := &p.awaited; a.slot != nil {
		return a.slot.stamp.Load() == uint64(a.stamp)
	}
	return p.awaited.stamp.before(p.passed(p.awaited.peer))
}

// Await returns when what the port last stopped for has happened, or when other, if given, reports true.
func (p *Port) Await(ctx context.Context, other func() bool) error {
	a, policy := &p.awaited, &p.group.Policy
	if a.slot != nil && other == nil && policy.Glance(&a.slot.stamp, uint64(a.stamp)) {
		return nil
	}
	ready := func() bool { return p.isReady() || other != nil && other() }
	bells := p.group.Bells(p.group.Members[a.peer])
	bell := &bells.Passed
	if a.slot != nil {
		bell = &bells.Posted
	}
	if other == nil && policy.Doze(bell, ready) {
		return nil
	}
	return policy.Until(ctx, bell, ready, p.check, p.Awaited)
}

// Awaited returns the rank in the job that the port last stopped for.
func (p *Port) Awaited() int { return p.group.JobRank(p.awaited.peer) }

// Check is for a caller that does not use Await. It returns an error if what the port last stopped for cannot happen.
func (p *Port) Check() error {
	if err := p.check(); !p.isReady() {
		return err
	}
	return nil
}

func (p *Port) check() error {
	if err := p.checkAgreement(p.awaited.peer, p.awaited.slot != nil); err != nil {
		return err
	}
	return p.group.Check(func(member int) bool { return p.passed(member).before(p.next()) })
}

// RenewEvery is the calls after which a port forgets all old stamps, before their numbers wrap and one looks new.
const RenewEvery = 1 << 30

func (p *Port) renew() bool {
	if !p.areFree(0, len(p.postings), p.next()-1) {
		return false
	}
	p.unlockStaging()
	p.space.disown(p)
	const longAgo = RenewEvery / 2 << 32
	for i := range p.ring {
		p.ring[i].stamp.Store(uint64(p.next() - longAgo))
	}
	for peer := range p.seen {
		p.seen[peer] = p.next() - longAgo
	}
	for i := range p.eagerStamps {
		p.eagerStamps[i] = never
	}
	return true
}
