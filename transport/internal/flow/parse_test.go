package flow

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

func newEndpoint(rank int) *Endpoint {
	return New(Config{Rank: rank, Size: 2, Host: "cn", Peers: 1 << 20})
}

// output takes all that there is to write to a peer.
func output(p *Peer) (stream []byte) {
	for p.HasOutput() {
		head, data := p.Output()
		stream = slices.Concat(stream, head, data)
		p.Wrote(len(head) + len(data))
	}
	return stream
}

func frames(headers ...header) (stream []byte) {
	for _, h := range headers {
		stream = append(h.appendTo(stream), make([]byte, min(h.size, 2000))...)
	}
	return stream
}

var garbled = map[string][]byte{
	"no kind":                      frames(header{}),
	"negative length":              frames(header{kind: opening, length: -1}),
	"data without credit":          frames(header{kind: opening, length: 9, size: 9}),
	"credit beyond the data":       frames(header{kind: opening, length: 9, credit: envelopeCost + 10}),
	"credit beyond a window":       frames(header{kind: opening, length: 1 << 40, credit: 1 << 30}),
	"data without a clear-to-send": frames(header{kind: opening, context: 9, length: 9}, header{kind: sequel, size: 9}),
	"data beyond the length":       frames(header{kind: opening, context: 1, length: 9}, header{kind: sequel, size: 10}),
	"endless envelopes":            frames(slices.Repeat([]header{{kind: opening, context: 9}}, mostUnfinished+1)...),
	"long frame":                   frames(header{kind: sequel, size: MostFrame + 1}),
	"long cause":                   frames(header{kind: closing, size: mostCause + 1}),
	"short cause":                  frames(header{kind: closing, size: 1}),
	"unearned credit":              frames(header{kind: repayment, credit: 1}),
}

func TestPeerThatBreaksTheProtocolIsLost(t *testing.T) {
	for name, stream := range garbled {
		e, r := newEndpoint(0), &transport.Request{Context: 1, Peer: 1, Data: make([]byte, 100)}
		e.Receive(r)
		if e.Peer(1).Feed(stream); r.Err == nil || !strings.Contains(r.Err.Error(), errGarbled.Error()) {
			t.Errorf("%s: the receive ends with %v", name, r.Err)
		}
	}
}

// FuzzFeed gives any bytes, in any pieces, to a rank that has requests in every state.
func FuzzFeed(f *testing.F) {
	sender := newEndpoint(1)
	p := sender.Peer(0)
	for context, length := range []int{0, 50, 500, 50, 7} {
		p.Send(&transport.Request{Context: uint64(context), Data: make([]byte, length)})
	}
	p.Watch(4)
	stream := output(p)
	sender.Forget(4, errors.New("cause"))
	p.Goodbye()
	f.Add(slices.Concat(stream, frames(header{kind: clearToSend}, header{kind: repayment, credit: 5}), output(p)), uint8(7))
	for _, stream := range garbled {
		f.Add(stream[:min(len(stream), 500)], uint8(47))
	}

	long := make([]byte, 100_000)
	f.Fuzz(func(t *testing.T, stream []byte, piece uint8) {
		e := newEndpoint(0)
		p, memory := e.Peer(1), make([]byte, 300)
		requests := []*transport.Request{
			{Context: 1, Peer: 1, Tag: network.Any, Data: memory[100:200]},
			{Context: 2, Peer: 1},
			{Context: 1, Peer: 1, Data: long},
		}
		e.Receive(requests[0])
		e.Receive(requests[1])
		p.Send(requests[2])
		output(p)
		e.Forget(3, nil)

		for chunk := range slices.Chunk(stream, int(piece)+1) {
			if p.Feed(chunk); piece%2 == 0 {
				e.PoolUnexpected()
			}
			output(p)
		}
		held := 0
		for _, a := range e.unexpected {
			held += len(a.held)
		}
		if held > e.window+unexpectedPoolSize || slices.Max(memory[:100]) > 0 || slices.Max(memory[200:]) > 0 {
			t.Fatalf("holds %d bytes, or has written outside a buffer", held)
		}
		p.Lose(true, errGarbled)
		if slices.ContainsFunc(requests, func(r *transport.Request) bool { return !r.Done.Load() }) || len(e.Busy()) > 0 {
			t.Fatal("something still waits for a lost peer")
		}
	})
}
