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
	"sync/atomic"
	"unsafe"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/startup"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/transport"
)

// A comm is the Go half of a tutti_comm.
type comm struct {
	*engine.Comm
	host      *host          // nil without one
	transport *hostTransport // nil unless the host has point-to-point

	limits   limits
	patience patience     // of the current call
	messages atomic.Int64 // blocking calls and requests that have a view of it
	working  atomic.Int64 // requests whose work has been started and has not ended
	shrunk   bool

	observer *observer // on a world whose host times the calls
	dismiss  func()    // ends a world's attendant

	op      *C.tutti_op // of the current call
	apply   kernel.Func // applyFunction, bound once
	scratch []byte

	// C holds its address, which is quicker to follow than a handle. These keep it valid.
	alive  cgo.Handle
	pinner runtime.Pinner
}

func commOf(c *C.struct_tutti_comm) *comm { return (*comm)(c.engine) }

// explain adds the rank and the call to err, unless it is nil.
func (c *comm) explain(call string, err error) error {
	if err == nil {
		return nil
	}
	return c.Explain(call, err)
}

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
	to.limits, c.patience = c.limits.forC(), patience{limits: &c.limits, host: c.host}
	to.spans_nodes, to.fell_back = C.bool(c.SpansNodes()), C.bool(c.FellBack())
	to.may_express, to.counted = C.bool(c.MayExpress()), C.bool(c.Process().Stats != nil)
	to.degree, to.crowded = C.int(c.Degree()), C.bool(c.Crowded())
	to.host_is_faster = C.bool(c.hostIsFaster())
	if list := c.hostRules(); len(list) > 0 {
		c.pinner.Pin(&list[0])
		to.host_rules, to.host_rule_count = &list[0], C.int(len(list))
	}
}

//export tuttiStart
func tuttiStart(in *C.struct_start, text *C.char) (code C.int) {
	defer contain(&code, text)
	settings, err := config.Load(goStrings(in.environment), nil)
	if err != nil {
		return report(fmt.Errorf("tutti: %w", err), text)
	}
	c, cfg := new(comm), process.Config{Settings: settings, Log: os.Stderr, Host: new(process.Host)}
	if in.observer != nil {
		c.observer, cfg.Host.Describe = newObserver(in.observer)
	}
	if in.host == nil {
		if cfg.Identity, err = launcher.Identify(context.Background(), &settings.Settings); err != nil {
			return report(fmt.Errorf("tutti: %w", err), text)
		}
	} else {
		c.host = newHost(in.host)
		size := int(in.host.size)
		if size == 1 && settings.Size > 1 {
			settings.Warnings = append(settings.Warnings, fmt.Sprintf("TUTTI_SIZE is %d, but this MPI job has one rank; "+
				"start an MPI program with mpirun or srun, since tutti run starts so many separate jobs", settings.Size))
		}
		cfg.Identity = launcher.Hosted(int(in.host.rank), size, combineOf(in.combine, in.host.allgather, &in.host.context, size))
		if in.host.send != nil {
			c.transport = &hostTransport{host: c.host, tag: worldTag}
			cfg.Host.Transport = c.transport
		}
		if in.host.progress != nil {
			cfg.Host.Progress = c.host.progress
		} else if cfg.Uses("host") {
			cfg.Host.Progress = c.host.relay.serve
		}
	}
	if c.Comm, err = startup.Join(context.Background(), cfg); err == nil {
		c.export(in.world)
	}
	return report(err, text)
}

func ranksOf(list *C.int, n C.int) ranks.List {
	if list == nil {
		return ranks.UpTo(int(n))
	}
	return ranks.Of(unsafe.Slice((*int32)(list), n)...)
}

func intsOf(list *C.int, n C.int) (ints []int) {
	for _, i := range unsafe.Slice(list, n) {
		ints = append(ints, int(i))
	}
	return ints
}

//export tuttiAwaitMembers
func tuttiAwaitMembers(in *C.struct_members, text *C.char) (code C.int) {
	defer contain(&code, text)
	peer := commOf(in.peer)
	if err := peer.AwaitMembers(ranksOf(in.ranks, in.size), func() bool { return haveArrived(in) }); err != nil {
		return report(peer.Explain("create", err), text)
	}
	return C.TUTTI_OK
}

//export tuttiCreate
func tuttiCreate(in *C.struct_creation, text *C.char) (code C.int) {
	defer contain(&code, text)
	peer, members := commOf(in.peer), ranksOf(in.ranks, in.size)
	c, err := &comm{host: peer.host}, error(nil)
	if in.key != 0 {
		c.Comm, err = peer.Meet(members, uint64(in.key))
	} else {
		c, err = peer.create(members, combineOf(in.combine, in.allgather, &in.context, members.Len()))
	}
	if err != nil {
		return report(peer.Explain("create", err), text)
	}
	if e := in.edges; e != nil {
		c.SetEdges(intsOf(e.from, e.in), intsOf(e.to, e.out), bool(e.is_grid))
	}
	c.NameForHost(in.identity == C.THE_WORLD || in.identity == C.LIKE_ANY && c.IsFirstLikeTheWorld(), bool(in.is_of_request))
	c.export(in.comm)
	return C.TUTTI_OK
}

func (c *comm) create(members ranks.List, combine launcher.Combine) (_ *comm, err error) {
	if err := c.CheckRanks(members); err != nil {
		return nil, err
	}
	made := &comm{host: c.host}
	var carrier transport.Transport
	if c.transport != nil {
		if made.transport, err = c.host.newTransport(combine); err != nil {
			return nil, err
		}
		carrier = made.transport
	}
	if made.Comm, err = c.Form(members, combine, carrier); err != nil {
		made.transport.release()
	}
	return made, err
}

//export tuttiFree
func tuttiFree(in *C.struct_tutti_comm, text *C.char) (code C.int) {
	defer contain(&code, text)
	c := commOf(in)
	if err := c.checkNoMessages(); err != nil {
		return report(c.explain("close", err), text)
	}
	err := c.Close()
	if !errors.Is(err, fault.ErrArgument) {
		c.transport.release()
		c.letGo()
	}
	return report(c.explain("close", err), text)
}

//export tuttiCount
func tuttiCount(in *C.struct_passed, text *C.char) (code C.int) {
	defer contain(&code, text)
	commOf(in.comm).Process().Stats.Passed(C.GoString(in.name), int(in.bytes), C.GoString(in.why))
	return C.TUTTI_OK
}
