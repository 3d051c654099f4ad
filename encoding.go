package tutti

import (
	"bytes"
	"encoding/gob"
	"errors"
	"reflect"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
)

// An envelope lets gob carry what it refuses on its own: nil pointers, and interfaces as such.
type envelope[T any] struct{ Value T }

// isFlatSlice reports whether a value of type t is no more than the memory of its elements.
func isFlatSlice(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Size() > 0 && element.Flat(t.Elem())
}

func memoryOf(slice reflect.Value) []byte {
	return unsafe.Slice((*byte)(slice.UnsafePointer()), slice.Len()*int(slice.Type().Elem().Size()))
}

// encode returns bytes that stand for a value in another process. They may be the value's own memory.
func encode[T any](value T) ([]byte, error) {
	switch t := reflect.TypeFor[T](); {
	case element.Flat(t):
		return element.Bytes([]T{value}), nil
	case t.Kind() == reflect.String:
		return []byte(reflect.ValueOf(value).String()), nil
	case isFlatSlice(t):
		return memoryOf(reflect.ValueOf(value)), nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(envelope[T]{value}); err != nil {
		return nil, fault.Argument("cannot encode type %v (%v); see encoding/gob, or encode it as bytes", reflect.TypeFor[T](), err)
	}
	return data.Bytes(), nil
}

var errWrongLength, errOtherType = errors.New("the length is wrong"), errors.New("it sent another type")

// decode returns the value that a rank has encoded. It shares no memory with data.
func decode[T any](h header, data []byte, from int) (T, error) {
	var box envelope[T]
	var err error
	fill := func(memory []byte) {
		if copy(memory, data); len(memory) != len(data) {
			err = errWrongLength
		}
	}
	switch t, v := reflect.TypeFor[T](), reflect.ValueOf(&box.Value).Elem(); {
	case h.shape != headerOf[T](nil).shape:
		err = errOtherType
	case element.Flat(t):
		fill(element.Bytes(unsafe.Slice(&box.Value, 1)))
	case t.Kind() == reflect.String:
		v.SetString(string(data))
	case isFlatSlice(t):
		n := len(data) / int(t.Elem().Size())
		v.Grow(n)
		v.SetLen(n)
		fill(memoryOf(v))
	default:
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&box)
	}
	if err != nil {
		return *new(T), fault.New(fault.ErrMismatch, "the %d bytes from rank %d are no %v (%v); all ranks must give the same type",
			len(data), from, reflect.TypeFor[T](), err)
	}
	return box.Value, nil
}

// A header goes ahead of a value. Its mark tells it from the data of an ordinary call that happens to be as long.
type header struct {
	mark, shape uint64
	bytes       int
}

const headerMark = 0x74757474695f6c65

func headerOf[T any](data []byte) header {
	h := header{mark: headerMark, bytes: len(data)}
	if t := reflect.TypeFor[T](); element.Flat(t) || t.Kind() == reflect.String || isFlatSlice(t) { // gob checks the others
		h.shape = shapeOf(t)
	}
	return h
}

// shapeOf returns a digest of what the memory of a type means. Names do not count, since programs may differ in them.
func shapeOf(t reflect.Type) uint64 {
	const prime = 0x100000001b3
	shape := uint64(t.Kind())
	switch t.Kind() {
	case reflect.Array, reflect.Slice:
		shape = shape*prime ^ shapeOf(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			shape = shape*prime ^ shapeOf(field.Type)
		}
	}
	return shape * prime
}

func (h header) check(from int) error {
	if h.mark != headerMark {
		return fault.New(fault.ErrMismatch, "rank %d sent a slice where this rank expected a value; all ranks must make the same call", from)
	}
	return nil
}
