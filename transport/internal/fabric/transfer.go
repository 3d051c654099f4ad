package fabric

import "github.com/tutti/tutti/transport/internal/flow"

// A transfer is the bulk that is on its way in one direction of a link. The stream goes on only after it.
type transfer struct {
	stage stage
	op    Op

	data    []byte // that the lease covers, or nil
	lease   lease
	context uint64 // whose buffer that is,
	spare   bool   // unless it is the transport's

	// The memory of a message's next frame is registered while this one moves. That lease is good for no other message,
	// since the buffer may have been freed in between. A piece ends it too, as the rest of the message may go in pieces.
	next        lease
	nextMessage uint64
}

type stage uint8

const (
	idle      stage = iota
	announced       // the device has yet to accept the operation
	moving
)

// hold makes a frame's data safe for the device to use.
func (t *Transport) hold(x *transfer, data []byte, rest flow.Rest, writable bool) error {
	if x.nextMessage == rest.Message && x.next.covers(data) {
		x.lease, x.next = x.next, x.lease
	} else {
		t.giveBack(&x.next)
		if err := t.borrow(&x.lease, data, writable); err != nil {
			return err
		}
	}
	x.data, x.op.Address, x.op.Length, x.op.Handle = data, address(data), uint64(len(data)), x.lease.region.Handle
	return nil
}

// prepare registers the next frame. Only a device that pulls can do without a registration, so only there may this
// use up locked memory.
func (t *Transport) prepare(x *transfer, rest flow.Rest, writable bool) {
	if t.traits.Pulls && x.lease.kept == nil && len(rest.NextFrame) >= t.traits.BulkFrom {
		t.giveBack(&x.next)
		x.nextMessage, _ = rest.Message, t.borrow(&x.next, rest.NextFrame, writable) // hold will try again
	}
}

// end lets go of the data, and returns it.
func (t *Transport) end(x *transfer) (data []byte) {
	t.giveBack(&x.lease)
	data, x.stage, x.data = x.data, idle, nil
	return data
}

// unprepare lets go of a link's next frames.
func (t *Transport) unprepare(l *link) {
	t.giveBack(&l.in.next)
	t.giveBack(&l.out.next)
}

// borrows reports whether the device may touch a buffer of the context.
func (x *transfer) borrows(context uint64) bool {
	return x.data != nil && !x.spare && x.context == context
}
