// Package consensus has the survivors of a failure agree on who they are, and on a value from each.
//
// They agree under a coordinator: the first member that is not gone. All others report to it. It sends them the list of those
// present and gets their values, again if one goes meanwhile. It then proposes the result. It commits once all have
// accepted that, and otherwise starts again. If it goes, the next member takes over, and proposes what it has accepted, if
// anything. So whatever one rank has committed, every living rank has accepted, and no later coordinator proposes anything else.
package consensus

import (
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/transport"
)

// An Entry is one member's place in the result.
type Entry[T any] struct {
	Present bool
	Value   T // holds no pointers
}

// A Config describes one member.
type Config[T any] struct {
	Rank, Size int
	// Value returns this member's, given who is present. It is called again if that changes.
	Value func([]Entry[T]) T

	Send    func(member, tag int, data []byte) *transport.Request
	Receive func(member int, data []byte) *transport.Request // with any tag
	// Wait returns ErrGone for a member that has died, is cut off, or has finished.
	Wait func(member int, _ *transport.Request) error
}

// ErrGone is for Config.Wait to return.
var ErrGone = errors.New("gone")

// The tags of the coordinator's messages. Each but the last is answered with an entry.
const (
	listing = iota
	proposing
	committing
)

type round[T any] struct {
	Config[T]
	accepted []Entry[T]
	offered  []Entry[T] // the last proposal that this rank has heard or made
}

// Run returns what the survivors have agreed on. With an error it returns the last proposal that this member knows of,
// if any, with which the others may yet go on.
func Run[T any](cfg Config[T]) ([]Entry[T], error) {
	r, err := &round[T]{Config: cfg}, ErrGone
	for coordinator := 0; coordinator < r.Rank && errors.Is(err, ErrGone); coordinator++ {
		err = r.follow(coordinator)
	}
	if errors.Is(err, ErrGone) {
		err = r.coordinate()
	}
	if err != nil {
		return r.offered, err
	}
	return r.accepted, nil
}

// follow returns nil once the coordinator has committed.
func (r *round[T]) follow(coordinator int) error {
	for answer := (Entry[T]{}); ; {
		entries := make([]Entry[T], r.Size)
		if err := r.Wait(coordinator, r.send(coordinator, 0, []Entry[T]{answer})); err != nil {
			return err
		}
		message := r.receive(coordinator, entries)
		if err := r.Wait(coordinator, message); err != nil {
			return err
		}
		switch message.Tag {
		case listing:
			answer = r.entryFor(entries)
		case proposing:
			r.accepted, r.offered = entries, entries
		default:
			return nil
		}
	}
}

func (r *round[T]) coordinate() error {
	entries := make([]Entry[T], r.Size) // who is still there, and their last answers
	for member := r.Rank; member < r.Size; member++ {
		entries[member].Present = true
	}
	_, err := r.hear(entries)
	if r.accepted != nil && err == nil { // it may have been committed, so it stands even if some have gone since
		_, err = r.ask(proposing, r.accepted, entries)
	}
	for whole := false; r.accepted == nil && err == nil; {
		entries[r.Rank] = r.entryFor(entries)
		if whole, err = r.ask(listing, entries, entries); !whole {
			continue
		}
		r.offered = slices.Clone(entries)
		if whole, err = r.ask(proposing, r.offered, entries); whole {
			r.accepted = r.offered
		}
	}
	if err == nil {
		err = r.tellAll(committing, nil, entries)
	}
	return err
}

func (r *round[T]) ask(tag int, question, entries []Entry[T]) (whole bool, err error) {
	if err := r.tellAll(tag, slices.Clone(question), entries); err != nil {
		return false, err
	}
	return r.hear(entries)
}

func (r *round[T]) tellAll(tag int, message, entries []Entry[T]) error {
	_, err := r.withEach(entries, func(member int) *transport.Request { return r.send(member, tag, message) })
	return err
}

// hear takes an answer from each member that is present, and reports whether all still are.
func (r *round[T]) hear(entries []Entry[T]) (whole bool, err error) {
	answers := make([]Entry[T], r.Size)
	gone, err := r.withEach(entries, func(member int) *transport.Request { return r.receive(member, answers[member:][:1]) })
	for member := r.Rank + 1; member < r.Size && err == nil; member++ {
		if slices.Contains(gone, member) {
			entries[member] = Entry[T]{}
		} else if entries[member].Present {
			entries[member].Value = answers[member].Value
		}
	}
	return gone == nil && err == nil, err
}

// withEach starts a request with each other member that is present, waits for all, and returns those that are gone.
func (r *round[T]) withEach(entries []Entry[T], start func(member int) *transport.Request) (gone []int, _ error) {
	requests := map[int]*transport.Request{}
	for member := r.Rank + 1; member < r.Size; member++ {
		if entries[member].Present {
			requests[member] = start(member)
		}
	}
	for member, request := range requests {
		if err := r.Wait(member, request); errors.Is(err, ErrGone) {
			gone = append(gone, member)
		} else if err != nil {
			return nil, err
		}
	}
	return gone, nil
}

func (r *round[T]) entryFor(entries []Entry[T]) Entry[T] { return Entry[T]{true, r.Value(entries)} }

func (r *round[T]) send(member, tag int, entries []Entry[T]) *transport.Request {
	return r.Send(member, tag, element.Bytes(entries))
}

func (r *round[T]) receive(member int, entries []Entry[T]) *transport.Request {
	return r.Receive(member, element.Bytes(entries))
}
