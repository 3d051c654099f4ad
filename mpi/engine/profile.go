package main

// #include "engine.h"
import "C"

import (
	"math/bits"
	"strings"
	"unsafe"

	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/ranks"
)

// An observer turns the shim's events into a profile's calls. The shim lets one thread use it at a time.
type observer struct {
	texts    map[*C.char]string
	places   map[C.uintptr_t]*profile.Place
	comms    []observedComm // by their numbers, from 1
	numbers  map[commKey]int
	requests map[C.uintptr_t]profile.Entry // their last starts
	lines    [256]cachedLine
}

type commKey struct {
	group *profile.Group
	name  string
}

type observedComm struct {
	commKey
	members ranks.List
}

// newObserver also returns what fills in the fields of a profile that only the shim knows.
func newObserver(in *C.struct_observer) (*observer, func(*profile.Profile)) {
	library, _, _ := strings.Cut(C.GoString(in.library), "\n")
	library, _, _ = strings.Cut(library, ",")
	only := bool(in.only_collectives)
	return &observer{texts: map[*C.char]string{}, places: map[C.uintptr_t]*profile.Place{}, numbers: map[commKey]int{},
			requests: map[C.uintptr_t]profile.Entry{}},
		func(p *profile.Profile) {
			p.Library, p.OnlyCollectives = strings.Join(strings.Fields(library), " "), only
		}
}

func (o *observer) text(constant *C.char) string {
	text, known := o.texts[constant]
	if !known {
		text = C.GoString(constant)
		o.texts[constant] = text
	}
	return text
}

func (o *observer) place(site C.uintptr_t) *profile.Place {
	place, known := o.places[site]
	if !known {
		place = placeOf(uintptr(site))
		o.places[site] = place
	}
	return place
}

//export tuttiNameComm
func tuttiNameComm(in *C.struct_comm_name, text *C.char) (code C.int) {
	defer contain(&code, text)
	world := commOf(in.world)
	o, c := world.observer, observedComm{commKey: commKey{name: C.GoString(in.name)}}
	if in.size > 0 {
		c.members = ranksOf(in.ranks, in.size)
		c.group = world.Process().Profile.Group(c.members)
	}
	if o.numbers[c.commKey] == 0 {
		o.comms = append(o.comms, c)
		o.numbers[c.commKey] = len(o.comms)
	}
	in.number = C.int(o.numbers[c.commKey])
	return C.TUTTI_OK
}

//export tuttiRecord
func tuttiRecord(in *C.struct_timed_calls, text *C.char) (code C.int) {
	defer contain(&code, text)
	world := commOf(in.world)
	o, recorder, events := world.observer, world.Process().Profile, unsafe.Slice(in.list, in.count)
	for i := range events {
		e := &events[i]
		start, end := profile.Time(e.start), profile.Time(e.end)
		if e.communicator == 0 && e.request != 0 {
			entry := o.requests[e.request]
			entry.Extend(start, end)
			continue
		}
		if e.communicator == 0 {
			recorder.Function(o.text(e.name), profile.Classes[e.class], int(e.calls), end-start)
			continue
		}
		c, root := &o.comms[e.communicator-1], -1
		if e.root >= 0 && c.group != nil {
			root = c.members.At(int(e.root))
		}
		if entry := o.lineOf(recorder, e).Add(start, end, root, int(e.site_weight)); e.request != 0 {
			o.requests[e.request] = entry
		}
	}
	return C.TUTTI_OK
}

type lineKey struct {
	name, passedFor     *C.char
	site                C.uintptr_t
	communicator, power C.int
}

type cachedLine struct {
	key lineKey
	profile.Line
}

func (o *observer) lineOf(recorder *profile.Recorder, e *C.struct_timed_call) profile.Line {
	key := lineKey{e.name, e.passed_for, e.site, e.communicator, C.int(bits.Len(uint(e.bytes - 1)))}
	hash := (uint64(uintptr(unsafe.Pointer(e.name))) + uint64(e.site) + uint64(key.power)<<40 + uint64(key.communicator)<<48) * 0x9e3779b97f4a7c15
	cached := &o.lines[hash>>56]
	if cached.key != key {
		c := &o.comms[e.communicator-1]
		*cached = cachedLine{key, recorder.LineOf(&profile.Call{
			Name: o.text(e.name), PassedFor: o.text(e.passed_for), Group: c.group, Communicator: c.name, Bytes: int(e.bytes), Place: o.place(e.site),
		})}
	}
	return cached.Line
}
