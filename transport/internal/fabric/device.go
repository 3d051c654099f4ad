package fabric

import (
	"errors"
	"fmt"
)

// A Device is a library's endpoint, reduced to what a Transport needs. It is used by one goroutine at a time.
//
// It moves two things reliably, in any order. A packet is short, and lands in whichever receive comes next, from any
// rank. Bulk goes from one rank's buffer straight into another's.
type Device interface {
	// Address returns what a rank needs to connect to this one. After an error it may be tried again.
	Address(rank int) ([]byte, error)
	Connect(rank int, address []byte) error
	// Disconnect has the operations with a rank complete soon, as far as the library can.
	Disconnect(rank int)

	// Register prepares memory to be read by peers or, if writable, to be written by the device.
	Register(mem []byte, writable bool) (Region, error)
	Deregister(Region)

	// Start reports whether the operation is over already, so that it will have no Completion.
	Start(Op) (done bool, err error)
	// Poll returns a list that lasts until the next Poll.
	Poll() []Completion
	// Close ends all operations.
	Close()
}

// ErrBusy is from Start, which may succeed after a Poll.
var ErrBusy = errors.New("the device is busy")

// Traits say how to use a Device.
type Traits struct {
	Name     string // for errors
	Packet   int    // the data in the longest packet
	BulkFrom int    // the least data that is worth moving as bulk
	// Pulls says that ReceiveBulk reads the sender's region by itself. There is then no SendBulk, and the receiver
	// says when it has finished.
	Pulls bool
}

// A Region is registered memory.
type Region struct{ Handle, Key uint64 }

// An Op moves the Length bytes at Address, which lie in the region with that Handle.
type Op struct {
	ID                      uint64 // comes back in the Completion
	Kind, Rank              uint32
	Address, Length, Handle uint64
	// Where a device that pulls finds the bulk. For any other, Key is a tag that pairs the two operations, and is not 0.
	Remote, Key uint64
}

// The kinds of Op.
const (
	SendPacket = iota + 1
	ReceivePacket
	SendBulk
	ReceiveBulk
)

// AllRanks is the Rank of a Completion that tells of the device's own failure.
const AllRanks = -1

// A Completion ends an Op or, if its ID is 0, tells of a rank that has failed.
type Completion struct {
	ID     uint64
	Rank   int
	Length int // of a packet that has arrived
	Err    error
}

// NotBuilt returns the error for a fabric whose build tag was not set.
func NotBuilt(name, headers string) error {
	return fmt.Errorf("this program was built without it; install %s, and build with make or go build -tags tutti_%s", headers, name)
}
