package fabric

import "runtime"

// A transfer is the bulk that is on its way in one direction of a link. The stream goes on only after it.
type transfer struct {
	stage stage
	op    Op

	data    []byte // pinned and registered, unless nil
	pin     runtime.Pinner
	region  Region
	context uint64 // whose buffer that is,
	spare   bool   // unless it is the transport's
}

type stage uint8

const (
	idle      stage = iota
	announced       // the device has yet to accept the operation
	moving
)

// hold makes data safe for the device to use. No registration is cached: Go gives pages back to the kernel in a way
// that no library sees, and a cached one would go on meaning the old pages.
func (x *transfer) hold(device Device, data []byte, writable bool) (err error) {
	x.pin.Pin(&data[0])
	if x.region, err = device.Register(data, writable); err != nil {
		x.pin.Unpin()
		return err
	}
	x.data, x.op.Address, x.op.Length, x.op.Handle = data, address(data), uint64(len(data)), x.region.Handle
	return nil
}

// end lets go of the data, and returns it.
func (x *transfer) end(device Device) (data []byte) {
	if data = x.data; data != nil {
		device.Deregister(x.region)
		x.pin.Unpin()
	}
	x.stage, x.data = idle, nil
	return data
}

// borrows reports whether the device may touch a buffer of the context.
func (x *transfer) borrows(context uint64) bool {
	return x.data != nil && !x.spare && x.context == context
}
