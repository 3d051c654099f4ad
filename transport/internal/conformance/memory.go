package conformance

import (
	"runtime"
	"testing"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

var memory = []scenario{
	{"FloodTakesBoundedMemoryAndBlocksNoOtherContext", flood},
	{"TooLongMessageWaitsForItsReceive", tooLongWaits},
	{"ForgottenContextsTakeNoRoom", forgottenTakeNoRoom},
	{"ManyContextsLeaveNothingBehind", manyContexts},
	{"MessagesAllocateNothing", noAllocation},
}

// grows fails the test if work leaves the heap larger by more than so many bytes.
func grows(j *Job, most int, work func()) {
	j.Helper()
	before := heap()
	work()
	if growth := heap() - before; growth > most {
		j.Errorf("the heap has grown by %d KiB, which is more than %d", growth>>10, most>>10)
	}
	runtime.KeepAlive(work)
}

func flood(j *Job) {
	text := Text(1, 1<<20)
	for peer := 1; peer < len(j.Ranks); peer++ {
		var sends []*transport.Request
		grows(j, tooLong, func() {
			// Neither a receive that waits for the same peer nor a send that is held up opens the gates.
			other, stuck := j.Receive(0, peer, 2, 0, long), j.Send(0, peer, 3, 0, make([]byte, tooLong))
			for range 120 {
				sends = append(sends, j.Send(peer, 0, 1, 0, text))
			}
			j.Succeed(sends[0])
			j.settle()
			j.Send(peer, 0, 2, 0, Text(2, long))
			j.Expect(other, Text(2, long))
			j.Succeed(j.Receive(peer, 0, 3, 0, tooLong), stuck)
		})
		for _, send := range sends {
			j.Expect(j.Receive(0, peer, 1, 0, len(text)), text)
			j.Succeed(send)
		}
	}
}

func tooLongWaits(j *Job) {
	text := Text(1, tooLong)
	j.Connect(1, 0)
	var send *transport.Request
	grows(j, 2*long, func() {
		send = j.Send(1, 0, 1, 0, text)
		j.settle()
	})
	j.Expect(j.Receive(0, 1, 1, 0, tooLong), text)
	j.Succeed(send)
}

func forgottenTakeNoRoom(j *Job) {
	const contexts = 1000
	text := Text(1, 100<<10)
	for context := range uint64(contexts) {
		j.Ranks[0].Forget(2+2*context, nil)
	}
	grows(j, 1<<20, func() {
		for context := range uint64(contexts) {
			j.Await(j.Send(1+int(context%2), 0, 2+2*context, 0, text))
		}
		j.settle()
	})
	// Neither do messages that were there first: all the room is free again.
	for context := uint64(3); context < 8; context += 2 {
		j.Succeed(j.Send(1, 0, context, 0, make([]byte, 40<<20)))
		j.Ranks[0].Forget(context, nil)
	}
}

func manyContexts(j *Job) {
	j.Connect(0, 1)
	const tables = 2 << 20 // of forgotten contexts, which are full well before the end
	grows(j, tables, func() {
		for n := range uint64(100_000) {
			context := 1 + n*(1+n/50_000) // first in a row, then with gaps
			if n%50 == 0 {
				receive := j.Receive(1, 0, context, 0, 0)
				j.Ranks[1].Drain()
				j.Succeed(j.Send(0, 1, context, 1, nil), j.Send(0, 1, context, 0, nil), receive)
			}
			j.Ranks[0].Forget(context, nil)
			j.Ranks[1].Forget(context, nil)
		}
		j.settle()
	})
}

func noAllocation(j *Job) {
	var send, receive transport.Request
	src, dst := Text(1, 50_000), make([]byte, 50_000)
	done := func() bool { return send.Done.Load() && receive.Done.Load() }
	toEach(j, func(peer int) {
		j.Connect(peer, 0)
		count := testing.AllocsPerRun(100, func() {
			for _, from := range [...]int{peer, network.Any} {
				send, receive = transport.Request{Context: 1, Data: src}, transport.Request{Context: 1, Peer: from, Data: dst}
				_ = j.Ranks[peer].Send(&send) // Connect has shown that it works
				j.Ranks[0].Receive(&receive)
				j.until(done)
			}
		})
		if count > 0 {
			j.Errorf("two messages from rank %d allocate %v times", peer, count)
		}
	})
}
