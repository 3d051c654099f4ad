package board

import (
	"github.com/tutti/tutti/internal/agree"
)

// checkAgreement looks for signs that the peer which this rank waits for has made a different call.
func (p *Port) checkAgreement(peer int, taking bool) error {
	var stray agree.Signature
	for i := range p.board.depth {
		if theirs, age := p.glimpse(peer, i); age == 0 {
			common := theirs
			if common.Concern(p.sig.Bytes()); !common.Agrees(p.sig) {
				stray = theirs
			}
		}
	}
	// While the peer is in this call, whatever it writes over a slot has the call's signature too. The store keeps the
	// glimpses above the look at that. Once it has finished, they only choose the words for a message that is missing.
	p.ack.passed.Store(p.ack.passed.Load())
	switch finished := !p.passed(peer).before(p.next()); {
	case stray != agree.Signature{} && (taking || !finished):
		return p.mismatch(peer, stray)
	case taking && finished:
		return p.history.Skipped(p.group.JobRank(peer))
	}
	return nil
}

// mismatch blames the call in which the two first differed, if the peer's ring still shows it.
func (p *Port) mismatch(peer int, theirs agree.Signature) error {
	const recent = 8
	rank := p.group.JobRank(peer)
	for i := range p.board.depth {
		if old, age := p.glimpse(peer, i); age-1 < recent && old != (agree.Signature{}) {
			if err := p.history.Stray(rank, old); err != nil {
				return err
			}
		}
	}
	return p.history.Mismatch(rank, p.sig, theirs)
}

// glimpse returns the signature in a slot, and how many calls ago it was posted. The peer may be writing it again.
//
//go:norace
func (p *Port) glimpse(peer, i int) (_ agree.Signature, age uint32) {
	slot := &p.board.rings[peer*p.board.depth+i]
	age = p.number - stamp(slot.stamp.Load()).call()
	return slot.sig, age
}
