package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/tutti/tutti/internal/activity"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/internal/transport"
)

// The survivors agree under a chair: the first member that is not gone. All others report to it. It sends them the
// list of those present and gets their tickets, again if one goes meanwhile. It then proposes the result, and commits
// once all have accepted it, or else starts again. If it goes, the next member takes over, and proposes what it has accepted, if anything.
// So whatever one rank has committed, every living rank has accepted, and no later chair proposes anything else.

// The tags of the chair's messages. Each but the last is answered with a seat.
const (
	listing = iota
	proposing
	committing
)

// A seat is one old member's place in the new communicator.
type seat struct {
	present bool
	ticket  ticket
}

// A rally is one rank's part in Shrink.
type rally struct {
	*Comm
	ctx      context.Context
	accepted []seat
	offered  []seat // the last proposal that this rank has heard or made
	unsent   error  // why this rank could not send
}

var (
	errShrinking = fault.New(fault.ErrBroken, "it is shrinking the communicator")
	errGone      = errors.New("gone")
)

// Shrink breaks and closes the communicator, and returns one of the members that call it too.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	switch err := c.Usable(); {
	case c == nil || errors.Is(err, fault.ErrClosed) || errors.Is(err, errBusy):
		return nil, err
	case c.behind:
		return nil, errBehind
	case c.size > 1 && (c.process.transport == nil || c.process.uses("host")):
		return nil, errNoTransport(c.process)
	case err == nil:
		_ = c.fail(errShrinking)
	}
	r := &rally{Comm: c, ctx: ctx}
	made, err := r.shrink()
	if err == nil {
		made.isWorld, c.isWorld = c.isWorld, false
	}
	return made, errors.Join(err, c.close())
}

func (r *rally) shrink() (*Comm, error) {
	err := errGone
	for chair := 0; chair < r.rank && errors.Is(err, errGone); chair++ {
		err = r.attend(chair)
	}
	if errors.Is(err, errGone) {
		err = r.chair()
	}
	if err != nil && r.offered != nil { // the others may yet go on with this rank among them
		made, _ := r.join(r.offered)
		return nil, made.renounce(err)
	}
	if err != nil {
		return nil, err
	}
	return r.join(r.accepted)
}

func (r *rally) join(seats []seat) (*Comm, error) {
	p := r.process
	if !seats[r.rank].present {
		return nil, p.blame(p.cfg.Rank, fault.ErrLost, "was cut off from the others, and they have gone on without it")
	}
	members, tickets := r.seated(seats)
	return p.form(draft{members, r.wire, r.book}, func(founder int) ticket { return tickets[founder] })
}

func (r *rally) seated(seats []seat) (_ roster, tickets []ticket) {
	var members ranks.List
	for member, s := range seats {
		if s.present {
			members.Append(r.members.At(member))
			tickets = append(tickets, s.ticket)
		}
	}
	return r.process.rosterOf(members), tickets
}

// seatIn makes a ticket. One that goes unused is never freed, since ranks beyond a cut may have taken it up.
func (r *rally) seatIn(seats []seat) seat {
	members, _ := r.seated(seats)
	return seat{true, r.process.ticketFor(members)}
}

// attend returns nil once the chair has committed.
func (r *rally) attend(chair int) error {
	for answer := (seat{}); ; {
		seats := make([]seat, r.size)
		if err := r.wait(chair, r.send(chair, 0, []seat{answer})); err != nil {
			return err
		}
		message := r.receive(chair, seats)
		if err := r.wait(chair, message); err != nil {
			return err
		}
		switch message.Tag {
		case listing:
			answer = r.seatIn(seats)
		case proposing:
			r.accepted, r.offered = seats, seats
		default:
			return nil
		}
	}
}

func (r *rally) chair() error {
	seats := make([]seat, r.size) // who is still there, and their last answers
	for member := r.rank; member < r.size; member++ {
		seats[member].present = true
	}
	_, err := r.hear(seats)
	if r.accepted != nil && err == nil { // it may have been committed, so it stands even if some have gone since
		_, err = r.ask(proposing, r.accepted, seats)
	}
	for whole := false; r.accepted == nil && err == nil; {
		seats[r.rank] = r.seatIn(seats)
		if whole, err = r.ask(listing, seats, seats); !whole {
			continue
		}
		r.offered = slices.Clone(seats)
		if whole, err = r.ask(proposing, r.offered, seats); whole {
			r.accepted = r.offered
		}
	}
	if err == nil {
		err = r.tellAll(committing, nil, seats)
	}
	return err
}

func (r *rally) ask(tag int, question, seats []seat) (whole bool, err error) {
	if err := r.tellAll(tag, slices.Clone(question), seats); err != nil {
		return false, err
	}
	return r.hear(seats)
}

func (r *rally) tellAll(tag int, message, seats []seat) error {
	_, err := r.withEach(seats, func(member int) *transport.Request { return r.send(member, tag, message) })
	return err
}

// hear takes an answer from each member that is present, and reports whether all still are.
func (r *rally) hear(seats []seat) (whole bool, err error) {
	answers := make([]seat, r.size)
	gone, err := r.withEach(seats, func(member int) *transport.Request { return r.receive(member, answers[member:][:1]) })
	for member := r.rank + 1; member < r.size && err == nil; member++ {
		if slices.Contains(gone, member) {
			seats[member] = seat{}
		} else if seats[member].present {
			seats[member].ticket = answers[member].ticket
		}
	}
	return gone == nil && err == nil, err
}

// withEach starts a request with each other member that is present, waits for all, and returns those that are gone.
func (r *rally) withEach(seats []seat, start func(member int) *transport.Request) (gone []int, _ error) {
	requests := map[int]*transport.Request{}
	for member := r.rank + 1; member < r.size; member++ {
		if seats[member].present {
			requests[member] = start(member)
		}
	}
	for member, request := range requests {
		if err := r.wait(member, request); errors.Is(err, errGone) {
			gone = append(gone, member)
		} else if err != nil {
			return nil, err
		}
	}
	return gone, nil
}

func (r *rally) send(member, tag int, seats []seat) *transport.Request {
	request := &transport.Request{Context: r.id | shrinking, Peer: r.members.At(member), Tag: tag, Data: Bytes(seats)}
	if err := r.wire.Send(request); err != nil {
		r.unsent = err
	}
	return request
}

func (r *rally) receive(member int, seats []seat) *transport.Request {
	request := &transport.Request{Context: r.id | shrinking, Peer: r.members.At(member), Tag: transport.Any, Data: Bytes(seats)}
	r.wire.Receive(request)
	return request
}

// wait returns errGone for a member that has died, is cut off, or has closed, as it does after Shrink.
func (r *rally) wait(member int, request *transport.Request) error {
	if r.unsent != nil {
		return r.unsent
	}
	p, g, rank, x := r.process, r.group, r.members.At(member), &r.exchange
	local, near := slices.BinarySearch(g.Ranks, rank)
	x.vigil.doing = activity.Activity{Kind: activity.Shrink, Comm: r.ledger.Name}
	err := x.policy.Until(r.ctx, g.Mail(g.Rank), func() bool { r.wire.Poll(); return request.Done.Load() }, func() error {
		if near && p.uses("shm") && g.Departed(slices.Index(g.Members, local)) {
			return errGone
		}
		return g.Aborted()
	}, func() int { return rank })
	if err == nil && request.Err != nil {
		return errGone
	}
	return err
}
