package profile

import (
	"slices"
	"unsafe"

	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/ranks"
)

// Peers pass messages between the ranks of the job, in order. A receiver knows the length.
type Peers interface {
	Send(to int, data []byte) error
	Receive(from int, data []byte) error
}

// A tree is one rank's place in a binomial tree of some ranks, so that it talks to few others however many there are.
type tree struct {
	Peers
	parent   int   // or -1
	children []int // the one with the fewest below it first
}

func newTree(peers Peers, members ranks.List, rank int) *tree {
	t, self := &tree{Peers: peers, parent: -1}, members.Index(rank)
	if self > 0 {
		t.parent = members.At(self & (self - 1))
	}
	for step := 1; self&step == 0 && self+step < members.Len(); step *= 2 {
		t.children = append(t.children, members.At(self+step))
	}
	return t
}

func (t *tree) send(to int, data []byte) error {
	if err := t.Send(to, element.Bytes([]int{len(data)})); err != nil {
		return err
	}
	return t.Send(to, data)
}

func (t *tree) receive(from int) ([]byte, error) {
	length := []int{0}
	if err := t.Receive(from, element.Bytes(length)); err != nil {
		return nil, err
	}
	data := element.Bytes(make([]int64, length[0]/8+1))[:length[0]] // aligned for any use
	return data, t.Receive(from, data)
}

// up gives merge what each child has, and then sends the parent what own returns.
func (t *tree) up(merge func([]byte) error, own func() ([]byte, error)) error {
	for _, child := range t.children {
		data, err := t.receive(child)
		if err == nil {
			err = merge(data)
		}
		if err != nil {
			return err
		}
	}
	if t.parent < 0 {
		return nil
	}
	data, err := own()
	if err != nil {
		return err
	}
	return t.send(t.parent, data)
}

// down returns the first member's data.
func (t *tree) down(data []byte) (_ []byte, err error) {
	if t.parent >= 0 {
		data, err = t.receive(t.parent)
	}
	for _, child := range slices.Backward(t.children) {
		if err == nil {
			err = t.send(child, data)
		}
	}
	return data, err
}

// combine returns the first member's values, with those of all others merged into them. They must hold no pointers.
func combine[T any](t *tree, own []T, merge func(into, other *T)) ([]T, error) {
	values := func(data []byte) []T {
		if len(data) == 0 {
			return nil
		}
		return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(own[0])))
	}
	err := t.up(func(data []byte) error {
		theirs := values(data)
		for i := range min(len(own), len(theirs)) {
			merge(&own[i], &theirs[i])
		}
		return nil
	}, func() ([]byte, error) { return element.Bytes(own), nil })
	if err != nil {
		return nil, err
	}
	data, err := t.down(element.Bytes(own))
	return values(data), err
}
