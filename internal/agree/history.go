package agree

import (
	"fmt"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
)

// A History is a rank's record of its recent calls on one communicator. It words the errors about ranks that disagree.
type History struct {
	*Record
	Name Name
	Rank int // in the job
	Size int // of the communicator
	// Blame returns an error of the given kind about a rank of the job.
	Blame func(rank int, kind error, format string, args ...any) error
}

// A Record is the part of a history that C may keep. mpi/api/stepper.c adds to it as Add does.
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

// Persistent turns a communicator's name into that of the channel which one of its persistent requests has to itself.
const Persistent Name = 1 << 63

func (n Name) String() string {
	if n&Persistent != 0 {
		return fmt.Sprint("a persistent request of ", n&^Persistent)
	}
	if n == 0 {
		return "world"
	}
	return fmt.Sprintf("communicator %d.%d", n>>40, n&(1<<40-1))
}

// Add enters the next call. One that is the engine's own never pairs up with one of the program's.
func (h *History) Add(call *coll.Call, own bool) {
	s := SignatureOf(call, h.Size)
	if own {
		s.What |= flagBit
	}
	earlier := h.digest &^ LengthMask
	h.digest = mix(mix(h.digest, s.What), s.Extent)
	s.Extent |= earlier
	h.Number++
	h.Signature, *h.entry(h.Number) = s, entry{s, h.Number - h.own}
	if own {
		h.own++
	}
}

func (h *History) entry(number uint64) *entry { return &h.recent[number%uint64(len(h.recent))] }

func (h *History) remembers(number uint64) bool {
	return number > 0 && h.Number-number < uint64(len(h.recent))
}

// Count returns the number of the current call, as the program would count it.
func (h *History) Count() uint64 { return h.entry(h.Number).count }

const sameCalls = "all ranks must make the same calls in the same order"

// Fault returns a mismatch in the current call.
func (h *History) Fault(peer int, format string, args ...any) error {
	return h.fault(h.Count(), peer, fmt.Sprintf(format, args...))
}

func (h *History) fault(count uint64, peer int, text string) error {
	return h.Blame(peer, fault.ErrCalls, "call %d on %v: %s", count, h.Name, text)
}

// Mismatch returns the error for a peer's message, which came with theirs where this rank expected ours.
func (h *History) Mismatch(peer int, ours, theirs Signature) error {
	if theirs.digest() == ours.digest() {
		return h.differ(entry{ours, h.Count()}, peer, theirs)
	}
	if err := h.Stray(peer, theirs); err != nil {
		return err
	}
	return h.differ(entry{ours, h.Count()}, peer, theirs)
}

func (h *History) differ(ours entry, peer int, theirs Signature) error {
	hint := sameCalls
	switch {
	case theirs.digest() != ours.digest():
		hint = "they disagreed in an earlier call, or in the number of calls"
	case theirs.String() == ours.String():
		hint = "the counts, the element types or the operations differ"
	}
	return h.fault(ours.count, peer, fmt.Sprintf("rank %d called %v, rank %d called %v; %s", peer, theirs, h.Rank, ours.Signature, hint))
}

// Stray returns an error if a peer's message is of a recent call, which was another on this rank.
// It is only for a message that is known to be amiss, since digests are short.
func (h *History) Stray(peer int, theirs Signature) error {
	common := theirs
	common.Concern(0)
	for number := h.Number; h.remembers(number); number-- {
		if ours := h.entry(number); ours.digest() == theirs.digest() && !ours.Agrees(common) {
			return h.differ(*ours, peer, theirs)
		}
	}
	return nil
}

// Compare returns an error if a peer's notice is of a call that this rank has made otherwise.
func (h *History) Compare(peer int, theirs Notice) error {
	if ours := h.entry(theirs.Number); h.remembers(theirs.Number) && !ours.Agrees(theirs.Signature) {
		return h.differ(*ours, peer, theirs.Signature)
	}
	return nil
}

// Skipped returns the error for a peer that has gone on without sending what the current call waits for.
func (h *History) Skipped(peer int) error {
	return h.Fault(peer, "rank %d finished it without sending its part, rank %d called %v; %s", peer, h.Rank, h.Signature, sameCalls)
}

// Unmatched returns the error for a peer that has made more calls than this rank, which has closed, or fewer.
// Last is the peer's.
func (h *History) Unmatched(peer int, last Signature, more bool) error {
	if more {
		return h.fault(h.Number-h.own+1, peer, fmt.Sprintf("rank %d closed instead, rank %d went on to %v; %s", h.Rank, peer, last, sameCalls))
	}
	return h.Fault(peer, "rank %d closed before it, rank %d called %v; %s", peer, h.Rank, h.Signature, sameCalls)
}

// Follows reports whether a signature is of the call after this rank's last.
func (h *History) Follows(s Signature) bool { return s.digest() == h.digest&^LengthMask }
