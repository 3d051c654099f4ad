// Package stall shows what a rank waits for, to its neighbours and to `tutti ps`, and reports a wait that lasts too long.
package stall

import (
	"fmt"

	"github.com/tutti/tutti/internal/agree"
	"github.com/tutti/tutti/internal/node"
)

// An Activity is one wait.
type Activity struct {
	Kind Kind
	Comm agree.Name
	Peer int // a rank of the job, or negative for any
	// Number is that of a call, or else a message's tag, or negative for any.
	Number    int
	Signature agree.Signature
	Pending   int // how many requests the rank has, if the call is one
}

// A Kind is what a rank can wait in.
type Kind uint8

// The kinds.
const (
	Call Kind = iota
	Send
	Receive
	Shrink    // its Number is the communicator's id
	FirstCall // its Number is how many ranks there are
	Neighbor  // its Number is that of the neighbourhood call
)

// Words packs the activity.
func (a Activity) Words() node.Words {
	return node.Words{uint64(a.Pending)<<40 | uint64(a.Kind)<<32 | uint64(uint32(a.Peer)), uint64(a.Comm), uint64(a.Number), a.Signature.Extent, a.Signature.What}
}

// Of undoes Words.
func Of(w node.Words) Activity {
	return Activity{Kind(w[0] >> 32), agree.Name(w[1]), int(int32(w[0])), int(w[2]), agree.Signature{Extent: w[3], What: w[4]}, int(w[0] >> 40)}
}

// String completes the words "waits for".
func (a Activity) String() string {
	peer, tag := fmt.Sprint("rank ", a.Peer), fmt.Sprint(" with tag ", a.Number)
	if a.Peer < 0 {
		peer = "any rank"
	}
	if a.Number < 0 {
		tag = ""
	}
	switch a.Kind {
	case Send:
		return fmt.Sprintf("%s to receive a message%s on %v", peer, tag, a.Comm)
	case Receive:
		return fmt.Sprintf("a message from %s%s on %v", peer, tag, a.Comm)
	case FirstCall:
		if a.Peer < 0 {
			peer = "the others"
		}
		return fmt.Sprintf("%s to make the first collective call on a communicator of %d ranks", peer, a.Number)
	case Neighbor:
		return fmt.Sprintf("%s in neighbourhood call %d on %v", peer, a.Number, a.Comm)
	case Shrink:
		return fmt.Sprintf("%s to shrink %v", peer, a.Comm)
	}
	call := fmt.Sprintf("%s in call %d on %v, %v", peer, a.Number, a.Comm, a.Signature)
	switch {
	case a.Pending == 1:
		return call + ", a pending request"
	case a.Pending > 1:
		return fmt.Sprintf("%s, one of %d pending requests", call, a.Pending)
	}
	return call
}
