package main

// #include "engine.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/cgo"
	"unsafe"

	"github.com/tutti/tutti/internal/bootstrap"
	"github.com/tutti/tutti/internal/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
)

// A comm is the Go half of a tutti_comm.
type comm struct {
	*engine.Comm
	host *host // nil without one
	wire *wire // nil unless the host has point-to-point

	op      *C.tutti_op // of the current call
	apply   kernel.Func // applyFunction, bound once
	scratch []byte

	// C holds its address, which is quicker to follow than a handle. These keep it valid.
	alive  cgo.Handle
	pinner runtime.Pinner
}

func commOf(c *C.struct_tutti_comm) *comm { return (*comm)(c.engine) }

// hold returns an address for C to keep. Whole is the comm, or what it is a part of.
func (c *comm) hold(whole any) unsafe.Pointer {
	c.apply, c.alive = c.applyFunction, cgo.NewHandle(whole)
	c.pinner.Pin(whole)
	return unsafe.Pointer(c)
}

func (c *comm) letGo() {
	release(c.scratch)
	c.pinner.Unpin()
	c.alive.Delete()
}

func (c *comm) export(to *C.struct_tutti_comm) {
	to.engine, to.rank, to.size = c.hold(c), C.int(c.Rank()), C.int(c.Size())
	to.spans_nodes, to.fell_back = C.bool(c.SpansNodes()), C.bool(c.FellBack())
	to.express = c.express()
	if verdicts := c.verdicts(); len(verdicts) > 0 {
		c.pinner.Pin(&verdicts[0])
		to.verdicts, to.verdict_count = &verdicts[0], C.int(len(verdicts))
	}
}

func (c *comm) express() (out C.struct_express) {
	x, ok := c.Express()
	if !ok {
		return out
	}
	type word = C.uintptr_t
	out = C.struct_express{
		number: word(x.Number), floor: word(x.Floor), posted: word(x.Posted), ledger: word(x.Ledger), segment: word(x.Segment),
		seats: word(x.Seats), rings: word(x.Rings), bell: word(x.Bell), failure: word(x.Failure),
		pockets: C.uint64_t(x.Pockets), depth: C.uint32_t(x.Depth), stride: C.uint32_t(x.Stride), crowded: C.bool(x.Crowded),
		counted: C.bool(c.Counts()),
	}
	for kind, below := range x.Below {
		out.below[kind] = C.uint32_t(below)
	}
	return out
}

// verdicts returns the rules of the collectives that have one for the host. The shim applies them, since a call into
// Go would cost a short collective more than the host could save.
func (c *comm) verdicts() (verdicts []C.struct_verdict) {
	for kind := range coll.Kinds {
		needed := len(verdicts)
		for _, row := range c.Rules().MPI[kind.Ruled()] {
			if !row.Ranks.Has(c.Size()) {
				continue
			}
			verdicts = append(verdicts, C.struct_verdict{
				kind: uint32(kind), to_host: C.bool(row.Choice), from: C.size_t(row.Bytes.From), to: C.size_t(row.Bytes.To),
			})
			if row.Choice {
				needed = len(verdicts)
			}
		}
		verdicts = verdicts[:needed]
	}
	return verdicts
}

//export tuttiStart
func tuttiStart(in *C.struct_start, text *C.char) (code C.int) {
	defer contain(&code, text)
	settings, err := config.Load(goStrings(in.environment), nil)
	if err != nil {
		return report(fmt.Errorf("tutti: %w", err), text)
	}
	c, cfg := new(comm), engine.Config{Settings: settings, Log: os.Stderr, Host: new(engine.Host)}
	if in.host == nil {
		if cfg.Identity, err = bootstrap.Identify(context.Background(), &settings.Settings); err != nil {
			return report(fmt.Errorf("tutti: %w", err), text)
		}
	} else {
		c.host = newHost(in.host)
		size := int(in.host.size)
		if size == 1 && settings.Size > 1 {
			settings.Warnings = append(settings.Warnings, fmt.Sprintf("TUTTI_SIZE is %d, but this MPI job has one rank; "+
				"start an MPI program with mpirun or srun, since tutti run starts so many separate jobs", settings.Size))
		}
		cfg.Identity = bootstrap.Hosted(int(in.host.rank), size, allgatherOf(in.host.allgather, &in.host.context, size))
		if in.host.progress != nil {
			cfg.Host.Progress = c.host.progress
		}
		if in.host.send != nil {
			c.wire = &wire{host: c.host, tag: worldTag}
			cfg.Host.Wire = c.wire
		}
	}
	if c.Comm, err = engine.Start(context.Background(), cfg); err == nil {
		c.export(in.world)
	}
	return report(err, text)
}

func goInts(list *C.int, n C.int) []int {
	ints := make([]int, n)
	for i, v := range unsafe.Slice(list, n) {
		ints[i] = int(v)
	}
	return ints
}

//export tuttiMuster
func tuttiMuster(in *C.struct_muster, text *C.char) (code C.int) {
	defer contain(&code, text)
	peer := commOf(in.peer)
	if err := peer.Muster(goInts(in.ranks, in.size), func() bool { return haveArrived(in) }); err != nil {
		return report(peer.Explain("create", err), text)
	}
	return C.TUTTI_OK
}

//export tuttiCreate
func tuttiCreate(in *C.struct_creation, text *C.char) (code C.int) {
	defer contain(&code, text)
	peer, members := commOf(in.peer), goInts(in.ranks, in.size)
	c, allgather := &comm{host: peer.host}, allgatherOf(in.allgather, &in.context, len(members))
	var carrier engine.Wire
	if peer.wire != nil {
		c.wire = c.host.newWire()
		carrier, allgather = c.wire, c.wire.withTags(members, allgather)
	}
	var err error
	if c.Comm, err = peer.Form(members, allgather, carrier); err != nil {
		c.wire.release()
		return report(peer.Explain("create", err), text)
	}
	if c.wire != nil && c.wire.untagged {
		err = errors.Join(fault.New(fault.ErrNoMemory, "a rank has no tag left for another communicator; free some"), c.Close())
		c.wire.release()
		return report(peer.Explain("create", err), text)
	}
	c.export(in.comm)
	return C.TUTTI_OK
}

//export tuttiFree
func tuttiFree(in *C.struct_tutti_comm, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in)
	err := c.Close()
	if !errors.Is(err, fault.ErrArgument) {
		c.wire.release()
		c.letGo()
	}
	if err != nil {
		err = c.Explain("close", err)
	}
	return report(err, text)
}

//export tuttiCount
func tuttiCount(in *C.struct_passed, text *C.char) (code C.int) {
	defer contain(&code, text)
	commOf(in.comm).Passed(C.GoString(in.name), int(in.bytes), C.GoString(in.why))
	return C.TUTTI_OK
}
