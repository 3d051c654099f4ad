// Package network is what the engine needs of Tutti's own transports, beyond a [transport.Transport].
package network

import (
	"math"
	"sync/atomic"

	"github.com/tutti/tutti/transport"
)

// A Transport is one of Tutti's own. All its methods may be called concurrently. A receive's Peer and Tag may be [Any],
// and it then sets them to the message's. A message that is too long for it stays, for a later receive. Forget also drops
// the messages that are yet to come, and a message that has been sent arrives even if its rank ends.
type Transport interface {
	transport.Transport
	// Drain is Poll, but also takes in messages that nobody has asked for yet, so that their senders can go on.
	// It reports whether anything has moved since the last Drain.
	Drain() bool
	Canceller
}

// A Canceller is a transport whose receives can be taken back.
type Canceller interface {
	// Cancel takes back a receive that no message has matched, and reports whether it has. It leaves any other request alone.
	Cancel(*transport.Request) bool
}

// A Claim is the State of receives on several transports, of which only one may take a message:
// the one whose transport sets it. The others are dropped or cancelled, and never done.
type Claim struct {
	atomic.Bool
	Peek bool // the receive is done once it has the message's envelope, and the message stays
}

// Any matches all, as a receive's Peer or Tag. It is far from 0, so that no rank's neighbour is taken for it.
const Any = math.MinInt32

// A Network is a Transport between nodes, whose ranks have no other way to learn of each other's fate.
//
// A request that depends on a rank which has ended, cannot be reached, or has forgotten the request's context is done
// with a *fault.RankError, once all that the rank sent has arrived. That is the cause of the rank's Forget, if it gave
// one, and otherwise of kind fault.ErrLost. A receive from Any depends on no rank until a message has matched it.
type Network interface {
	Transport
	// Watch has this rank find out when another leaves a context. A request that waits for that rank does so too.
	Watch(context uint64, rank int)
	// Gone returns the error that a request on a rank would get, as far as this rank knows without asking. Failed
	// says that the rank died or gave up. One that is out of reach may just have finished, so that does not count.
	Gone(context uint64, rank int) (failed bool, err error)
	// Tell sends a notice, behind all sends that are done. It takes no part in matching.
	Tell(Notice)
	// Close delivers what has been sent, without waiting for any peer's next call. No other method may follow.
	Close() error
}

// A Notice is a few words from, or for, a Peer. A message that is dropped because its context has been forgotten
// makes one too, with its Label and no Number.
type Notice struct {
	Context uint64
	Peer    int
	Number  uint64
	Label   [2]uint64
}
