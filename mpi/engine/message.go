package main

// #include "message.h"
import "C"

import (
	"context"

	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
)

var _ = [1]bool{}[C.TUTTI_ANY-network.Any] // they are equal

// A message is a request to send or receive. It has its own view of the communicator, so any thread may use it.
type message struct {
	*engine.Request
	comm     *comm
	patience patience
	status   *C.tutti_status
}

//export tuttiMessage
func tuttiMessage(in *C.struct_message, text *C.char) (code C.int) {
	defer contain(&code, text)
	c, name := commOf(in.comm), C.GoString(in.name)
	switch {
	case c.shrunk:
		return report(c.explain(name, errShrunk), text)
	case c.Process().OverHost:
		return report(c.explain(name, fault.Argument("the host carries Tutti's messages; use the host's own, or set TUTTI_TRANSPORT=shm,tcp")), text)
	}
	m := &message{comm: c, patience: patience{limits: c.patience.limits, host: c.host}, status: in.status}
	own := p2p.Message{Peer: int(in.peer), Tag: int(in.tag), Data: bytesAt(&in.data, in.bytes)}
	if in.request == nil {
		return report(c.explain(name, m.exchange(&own, bool(in.incoming))), text)
	}
	t, role := &engine.Transfer{Name: name}, p2p.Send
	if in.incoming {
		role = p2p.Receive
	}
	t.Add(role, own)
	m.Request = c.ForMessages().PrepareTransfer(t)
	if err := m.start(); err != nil {
		return report(err, text)
	}
	c.messages.Add(1)
	lend(in.request, m)
	return C.TUTTI_OK
}

func (m *message) exchange(own *p2p.Message, incoming bool) error {
	m.comm.messages.Add(1)
	defer m.comm.messages.Add(-1)
	view, ctx := m.comm.ForMessages(), m.patience.renewed()
	if !incoming {
		_, err := view.Exchange(ctx, own, nil)
		return err
	}
	length, err := view.Exchange(ctx, nil, own)
	if err != nil {
		return err
	}
	return m.describe(*own, length)
}

// describe sets the status, and returns an error if the message was too long.
func (m *message) describe(received p2p.Message, length int) error {
	if m.status != nil {
		*m.status = C.tutti_status{source: C.int(received.Peer), tag: C.int(received.Tag), bytes: C.size_t(length)}
	}
	if length > len(received.Data) {
		return fault.Argument("the message from rank %d has %d bytes, but the buffer has %d; receive it into a longer one",
			received.Peer, length, len(received.Data))
	}
	return nil
}

func (m *message) start() error { return m.comm.explain(m.Transfer().Name, m.Start()) }

func (m *message) test() bool {
	done := m.Test()
	if done {
		_ = m.wait() // for the status; the error comes again
	}
	return done
}

func (m *message) wait() error {
	if err := m.Wait(m.patience.renewed()); err != nil {
		return err
	}
	if received, length, ok := m.Received(); ok {
		return m.comm.explain(m.Transfer().Name, m.describe(received, length))
	}
	return nil
}

func (m *message) release() error {
	if !m.Transfer().IsReceive() && !m.Test() {
		return m.comm.explain("free", errRunning)
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = m.Wait(ended) // a failure that matters has broken the communicator
	m.comm.messages.Add(-1)
	return nil
}

func (c *comm) checkNoMessages() error {
	if n := c.messages.Load(); n > 0 {
		return fault.Argument("%d sends or receives still use the communicator; wait for them, and free their requests", n)
	}
	return nil
}
