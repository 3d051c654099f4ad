package native

/*
#cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
#cgo noescape native_register
#cgo nocallback native_register
#include "native.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"unsafe"

	"github.com/tutti/tutti/transport/internal/fabric"
)

// A Device is a [fabric.Device].
type Device struct {
	c           *C.struct_device
	completions []fabric.Completion
}

// Wrap takes over a struct device. If it has failed to open, Wrap closes it and says why.
func Wrap(device unsafe.Pointer) (*Device, error) {
	d := &Device{c: (*C.struct_device)(device)}
	if d.c.why[0] != 0 {
		defer d.Close()
		return nil, d.why()
	}
	return d, nil
}

func (d *Device) number() C.uintptr_t { return C.uintptr_t(uintptr(unsafe.Pointer(d.c))) }

func (d *Device) why() error { return errors.New(C.GoString(&d.c.why[0])) }

// Address is that of [fabric.Device], as are the other methods.
func (d *Device) Address(rank int) ([]byte, error) {
	if !C.native_address(d.c, C.int(rank)) {
		return nil, d.why()
	}
	return bytes.Clone(unsafe.Slice((*byte)(&d.c.address[0]), d.c.address_length)), nil
}

// Connect takes a rank's address.
func (d *Device) Connect(rank int, address []byte) error {
	if !C.native_connect(d.c, C.int(rank), unsafe.Pointer(unsafe.SliceData(address)), C.size_t(len(address))) {
		return d.why()
	}
	return nil
}

// Disconnect ends the operations with a rank.
func (d *Device) Disconnect(rank int) { C.native_disconnect(d.c, C.int(rank)) }

// Register takes memory that does not move.
func (d *Device) Register(mem []byte, writable bool) (fabric.Region, error) {
	if d.c.driver.register_memory == nil {
		return fabric.Region{}, nil
	}
	var key C.uint64_t
	region := C.native_register(d.c, C.uintptr_t(uintptr(unsafe.Pointer(&mem[0]))), C.size_t(len(mem)), C.bool(writable), &key)
	if region == 0 {
		return fabric.Region{}, d.why()
	}
	return fabric.Region{Handle: uint64(region), Key: uint64(key)}, nil
}

// Deregister undoes Register.
func (d *Device) Deregister(r fabric.Region) {
	if r.Handle != 0 {
		C.native_deregister(d.c, C.uintptr_t(r.Handle))
	}
}

// Start begins an operation.
func (d *Device) Start(op fabric.Op) (done bool, err error) {
	*(*fabric.Op)(unsafe.Pointer(&d.c.op)) = op
	switch outcome := C.native_start(d.number()); outcome {
	case C.BUSY:
		return false, fabric.ErrBusy
	case C.FAILED:
		return false, d.why()
	default:
		return outcome == C.DONE, nil
	}
}

// Poll returns the operations that have ended.
func (d *Device) Poll() []fabric.Completion {
	if d.c.finished == 0 {
		C.native_poll(d.number())
	}
	d.completions = d.completions[:0]
	for _, c := range unsafe.Slice(d.c.done, d.c.finished) {
		completion := fabric.Completion{ID: uint64(c.id), Rank: int(c.rank), Length: int(c.length)}
		if c.failure != nil {
			completion.Err = errors.New(C.GoString(c.failure))
		}
		d.completions = append(d.completions, completion)
	}
	d.c.finished = 0
	return d.completions
}

// Close frees the device and its regions.
func (d *Device) Close() { C.native_close(d.c) }
