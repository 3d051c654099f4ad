// Package element tells which Go types can be sent as bytes, and which kernels reduce them.
package element

import (
	"reflect"
	"unsafe"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
)

// Bytes returns the memory of a slice.
func Bytes[T any](s []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(value)))
}

// An Info is what Tutti knows of a Go type that holds no pointers.
type Info struct {
	Go    reflect.Type
	Size  int
	Type  kernel.Type // of the value, if the element is a value and an index
	index kernel.Type
	// Scalar is what built-in operations work on: the innermost element of an array, and otherwise the type itself.
	Scalar *Info
	cell   any // a *T, once Cell has made it
}

// Kernel returns the function for a built-in operation, or nil if the type lacks it.
func (e *Info) Kernel(op kernel.Op) kernel.Func {
	if e.index != kernel.Opaque {
		return kernel.LookupLoc(e.Type, e.index, op)
	}
	return kernel.Lookup(e.Type, op)
}

// A Cache remembers the types that a communicator has seen.
type Cache struct {
	last     *Info
	lastType any // a nil pointer to it, which is the quickest thing to compare
	known    map[reflect.Type]*Info
}

// Of describes a type, if it can be sent.
func Of[T any](c *Cache) (*Info, error) {
	if _, again := c.lastType.(*T); !again {
		e, err := c.lookUp(reflect.TypeFor[T]())
		if err != nil {
			return nil, err
		}
		c.last, c.lastType = e, (*T)(nil)
	}
	return c.last, nil
}

// Cell returns a buffer of one element that the cache keeps, so that a call on a value need allocate none.
func Cell[T any](c *Cache) ([]T, error) {
	e, err := Of[T](c)
	if err != nil {
		return nil, err
	}
	if e.cell == nil {
		e.cell = new(T)
	}
	return unsafe.Slice(e.cell.(*T), 1), nil
}

func (s *Cache) lookUp(t reflect.Type) (*Info, error) {
	e := s.known[t]
	if e == nil {
		if part := pointerIn(t); part != nil {
			return nil, fault.Argument("type %v holds a pointer (%v), which would mean nothing to another rank; "+
				"use numbers, arrays and structs of them, or encode it as bytes", t, part)
		}
		e = &Info{Go: t, Size: int(t.Size()), Type: numberType(t)}
		if t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(0).Name == "Value" && t.Field(1).Name == "Index" {
			if e.index = numberType(t.Field(1).Type); e.index != kernel.Opaque {
				e.Type = numberType(t.Field(0).Type)
			}
		}
		if e.Scalar = e; t.Kind() == reflect.Array {
			inner, _ := s.lookUp(t.Elem()) // it holds no pointer either
			e.Scalar = inner.Scalar
		}
		if s.known == nil {
			s.known = map[reflect.Type]*Info{}
		}
		s.known[t] = e
	}
	return e, nil
}

// Flat reports whether a type holds no pointers.
func Flat(t reflect.Type) bool { return pointerIn(t) == nil }

// pointerIn returns a part of t that is or has a pointer, or nil.
func pointerIn(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Array:
		return pointerIn(t.Elem())
	case t.Kind() == reflect.Struct:
		for i := range t.NumField() {
			if part := pointerIn(t.Field(i).Type); part != nil {
				return part
			}
		}
	case numberType(t) == kernel.Opaque:
		return t
	}
	return nil
}

// numberType knows the 16-bit floats by their tags, which types that are defined from them keep.
func numberType(t reflect.Type) kernel.Type {
	if t.Kind() == reflect.Struct && t.NumField() == 1 {
		switch t.Field(0).Tag {
		case `tutti:"float16"`:
			return kernel.Float16
		case `tutti:"bfloat16"`:
			return kernel.BFloat16
		}
	}
	return kindTypes[t.Kind()]
}

var kindTypes = [reflect.UnsafePointer + 1]kernel.Type{
	reflect.Bool: kernel.Bool,
	reflect.Int8: kernel.Int8, reflect.Int16: kernel.Int16, reflect.Int32: kernel.Int32,
	reflect.Int64: kernel.Int64, reflect.Int: kernel.Int64,
	reflect.Uint8: kernel.Uint8, reflect.Uint16: kernel.Uint16, reflect.Uint32: kernel.Uint32,
	reflect.Uint64: kernel.Uint64, reflect.Uint: kernel.Uint64, reflect.Uintptr: kernel.Uint64,
	reflect.Float32: kernel.Float32, reflect.Float64: kernel.Float64,
	reflect.Complex64: kernel.Complex64, reflect.Complex128: kernel.Complex128,
}
