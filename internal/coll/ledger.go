package coll

import (
	"fmt"

	"github.com/tutti/tutti/internal/fault"
)

// A Ledger is a rank's record of its calls on one communicator. It words the errors about ranks that disagree.
type Ledger struct {
	*Record
	Name Name
	Rank int // in the job
	// Blame returns an error of the given kind about a rank of the job.
	Blame func(rank int, kind error, format string, args ...any) error
}

// A Record is the part of a ledger that C may keep. mpi/api/stepper.c adds to it as Add does.
type Record struct {
	Notice        // the current call
	digest uint64 // of all calls so far
	own    uint64 // calls that the engine made for its own ends, which a program's count leaves out
	recent [16]entry
}

// A Notice says which call a rank is in, or has made last. Ranks that disagree may each wait for a message that the
// other never sends, or may both only send; notices are how they find out.
type Notice struct {
	Number uint64 // from 1
	Signature
}

type entry struct {
	Signature
	count uint64 // as the program sees it
}

// A Name is 0 for the world, and otherwise the rank that founded a communicator, above a serial number.
type Name uint64

func (n Name) String() string {
	if n == 0 {
		return "world"
	}
	return fmt.Sprintf("communicator %d.%d", n>>40, n&(1<<40-1))
}

// Add enters the next call.
func (l *Ledger) Add(call *Call) {
	s := SignatureOf(call)
	history := l.digest &^ LengthMask
	l.digest = mix(mix(l.digest, s.What), s.Extent)
	s.Extent |= history
	l.Number++
	l.Signature, *l.entry(l.Number) = s, entry{s, l.Number - l.own}
	if call.Internal {
		l.own++
	}
}

func (l *Ledger) entry(number uint64) *entry { return &l.recent[number%uint64(len(l.recent))] }

func (l *Ledger) remembers(number uint64) bool {
	return number > 0 && l.Number-number < uint64(len(l.recent))
}

// Count returns the number of the current call, as the program would count it.
func (l *Ledger) Count() uint64 { return l.entry(l.Number).count }

const sameCalls = "all ranks must make the same calls in the same order"

// Fault returns a mismatch in the current call.
func (l *Ledger) Fault(peer int, format string, args ...any) error {
	return l.fault(l.Count(), peer, fmt.Sprintf(format, args...))
}

func (l *Ledger) fault(count uint64, peer int, text string) error {
	return l.Blame(peer, fault.ErrCalls, "call %d on %v: %s", count, l.Name, text)
}

// Mismatch returns the error for a peer's message, which came with theirs where this rank expected ours.
func (l *Ledger) Mismatch(peer int, ours, theirs Signature) error {
	if theirs.history() == ours.history() {
		return l.differ(entry{ours, l.Count()}, peer, theirs)
	}
	if err := l.Stray(peer, theirs); err != nil {
		return err
	}
	return l.differ(entry{ours, l.Count()}, peer, theirs)
}

func (l *Ledger) differ(ours entry, peer int, theirs Signature) error {
	hint := sameCalls
	switch {
	case theirs.history() != ours.history():
		hint = "they disagreed in an earlier call, or in the number of calls"
	case theirs.String() == ours.String():
		hint = "the counts, the element types or the operations differ"
	}
	return l.fault(ours.count, peer, fmt.Sprintf("rank %d called %v, rank %d called %v; %s", peer, theirs, l.Rank, ours.Signature, hint))
}

// Stray returns an error if a peer's message is of a recent call, which was another on this rank.
// It is only for a message that is known to be amiss, since digests are short.
func (l *Ledger) Stray(peer int, theirs Signature) error {
	common := theirs
	common.Concern(0)
	for number := l.Number; l.remembers(number); number-- {
		if ours := l.entry(number); ours.history() == theirs.history() && !ours.Agrees(common) {
			return l.differ(*ours, peer, theirs)
		}
	}
	return nil
}

// Compare returns an error if a peer's notice is of a call that this rank has made otherwise.
func (l *Ledger) Compare(peer int, theirs Notice) error {
	if ours := l.entry(theirs.Number); l.remembers(theirs.Number) && !ours.Agrees(theirs.Signature) {
		return l.differ(*ours, peer, theirs.Signature)
	}
	return nil
}

// Skipped returns the error for a peer that has gone on without sending what the current call waits for.
func (l *Ledger) Skipped(peer int) error {
	return l.Fault(peer, "rank %d finished it without sending its part, rank %d called %v; %s", peer, l.Rank, l.Signature, sameCalls)
}

// Unmatched returns the error for a peer that has made more calls than this rank, which has closed, or fewer.
// Last is the peer's.
func (l *Ledger) Unmatched(peer int, last Signature, more bool) error {
	if more {
		return l.fault(l.Number-l.own+1, peer, fmt.Sprintf("rank %d closed instead, rank %d went on to %v; %s", l.Rank, peer, last, sameCalls))
	}
	return l.Fault(peer, "rank %d closed before it, rank %d called %v; %s", peer, l.Rank, l.Signature, sameCalls)
}

// Follows reports whether a signature is of the call after this rank's last.
func (l *Ledger) Follows(s Signature) bool { return s.history() == l.digest&^LengthMask }
