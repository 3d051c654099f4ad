package conformance

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

var messages = []scenario{
	{"EveryLengthArrivesEarlyOrLate", everyLength},
	{"BothEndsMayStartAtOnce", bothAtOnce},
	{"MessagesMatchInOrder", inOrder},
	{"ReceiveFromAnyHearsEveryRank", fromAny},
	{"MessageThatDoesNotFitStays", doesNotFit},
	{"CancelledReceiveTakesNothing", cancelled},
	{"PeekLeavesTheMessage", peek},
	{"RanksThatAllSendFirstGoOn", allSendFirst},
	{"HalfSentMessageCanBeForgotten", forgetHalfSent},
	{"HalfReceivedMessageCanBeForgotten", forgetHalfReceived},
	{"ContextsRunConcurrently", concurrently},
	{"LengthMayExceed31Bits", huge},
}

// toEach runs a check for rank 0 and each rank in turn, which covers both sides of a joined transport.
func toEach(j *Job, check func(peer int)) {
	for peer := range j.Ranks {
		check(peer)
	}
}

func everyLength(j *Job) {
	toEach(j, func(peer int) {
		for _, length := range []int{0, 1, 8, 9, 1000, 16 << 10, 16<<10 + 49, 40_000, 2<<20 + 1, long} {
			text := Text(peer, length)
			late := j.Receive(peer, 0, 1, 5, length+1)
			j.Succeed(j.Send(0, peer, 1, 5, text))
			j.Expect(late, text)

			send := &transport.Request{Context: 1, Peer: peer, Tag: 1 << 40, Data: text, Label: [2]uint64{1 << 63, 7}}
			if err := j.Ranks[0].Send(send); err != nil {
				j.Fatal(err)
			}
			j.Succeed(send)
			early := j.Receive(peer, 0, 1, network.Any, length)
			if j.Expect(early, text); early.Tag != send.Tag || early.Label != send.Label || early.Peer != 0 {
				j.Fatalf("got tag %d and label %v from rank %d", early.Tag, early.Label, early.Peer)
			}
		}
	})
}

func bothAtOnce(j *Job) {
	var sends, receives []*transport.Request
	for a := range j.Ranks {
		for b := range j.Ranks {
			sends, receives = append(sends, j.Send(a, b, 1, 0, Text(a, long))), append(receives, j.Receive(a, b, 1, 0, long))
		}
	}
	j.Succeed(sends...)
	for i, r := range receives {
		j.Expect(r, Text(i%len(j.Ranks), long))
	}
}

func inOrder(j *Job) {
	lengths := []int{long, 3, long, 0, 70_000, 5}
	toEach(j, func(peer int) {
		for i, length := range lengths {
			j.Send(peer, 0, 1, i%2, Text(i, length))
		}
		j.Send(peer, 0, 2, 1, Text(9, 9))
		j.Expect(j.Receive(0, peer, 2, 1, long), Text(9, 9))
		j.Expect(j.Receive(0, peer, 1, 1, long), Text(1, 3))
		for _, i := range []int{0, 2, 3, 4, 5} {
			j.Expect(j.Receive(0, peer, 1, network.Any, long), Text(i, lengths[i]))
		}
		// Receives, too, are served in order, whether or not they name the sender.
		first, second := j.Receive(0, network.Any, 1, 0, 1), j.Receive(0, peer, 1, 0, 1)
		j.Succeed(j.Send(peer, 0, 1, 0, []byte{1}), j.Send(peer, 0, 1, 0, []byte{2}))
		j.Expect(first, []byte{1})
		j.Expect(second, []byte{2})
	})
}

func fromAny(j *Job) {
	const each = 50
	r, next := &transport.Request{}, make([]int, len(j.Ranks))
	for i := range each {
		toEach(j, func(peer int) { j.Send(peer, 0, 1, i, Text(peer, 100*i)) })
	}
	for range each * len(j.Ranks) {
		*r = transport.Request{Context: 1, Peer: network.Any, Tag: network.Any, Data: make([]byte, 100*each)}
		j.Ranks[0].Receive(r)
		j.Succeed(r)
		j.Expect(r, Text(r.Peer, 100*next[r.Peer]))
		next[r.Peer]++
	}
}

func doesNotFit(j *Job) {
	toEach(j, func(peer int) {
		for _, from := range []int{peer, network.Any} {
			short, send := j.Receive(0, from, 1, 0, 10), j.Send(peer, 0, 1, 0, Text(peer, long))
			if j.Succeed(short); short.Length != long {
				j.Fatalf("a short receive reports %d bytes, not %d", short.Length, long)
			}
			j.Expect(j.Receive(0, from, 1, 0, long), Text(peer, long))
			j.Succeed(send)
		}
	})
}

func cancelled(j *Job) {
	toEach(j, func(peer int) {
		named, unnamed := j.Receive(0, peer, 1, 0, 1), j.Receive(0, network.Any, 1, 0, 1)
		if !j.Ranks[0].Cancel(named) || !j.Ranks[0].Cancel(unnamed) {
			j.Fatal("a receive without a message cannot be cancelled")
		}
		j.Succeed(j.Send(peer, 0, 1, 0, []byte{1}))
		if j.Expect(j.Receive(0, peer, 1, 0, 1), []byte{1}); named.Done.Load() || unnamed.Done.Load() {
			j.Fatal("a cancelled receive is done")
		}
		matched := j.Receive(0, network.Any, 1, 0, 1)
		j.Succeed(j.Send(peer, 0, 1, 0, []byte{2}))
		if j.Expect(matched, []byte{2}); j.Ranks[0].Cancel(matched) {
			j.Fatal("a receive that has its message was cancelled")
		}
	})
}

func peek(j *Job) {
	toEach(j, func(peer int) {
		for _, from := range []int{peer, network.Any} {
			look := &transport.Request{Context: 1, Peer: from, Tag: network.Any, State: &network.Claim{Peek: true}}
			j.Ranks[0].Receive(look)
			if j.Succeed(j.Send(peer, 0, 1, 3, nil), look); look.Peer != peer || look.Tag != 3 {
				j.Fatalf("a peek finds tag %d from rank %d", look.Tag, look.Peer)
			}
			j.Succeed(j.Receive(0, peer, 1, 3, 0))
		}
	})
}

func allSendFirst(j *Job) {
	size, text := len(j.Ranks), Text(0, 20<<20)
	toEach(j, func(rank int) { j.Succeed(j.Send(rank, (rank+1)%size, 1, 0, text)) })
	toEach(j, func(rank int) { j.Expect(j.Receive((rank+1)%size, rank, 1, 0, len(text)), text) })
}

func forgetHalfSent(j *Job) {
	for peer := 1; peer < len(j.Ranks); peer++ {
		context, text := uint64(10+peer), Text(1, long)
		j.Connect(0, peer)
		half := j.Receive(peer, 0, context, 0, long)
		j.Send(0, peer, context, 0, text)
		j.Ranks[0].Forget(context, nil)
		clear(text)

		j.Send(0, peer, 1, 0, Text(2, long))
		j.Expect(j.Receive(peer, 0, 1, 0, long), Text(2, long))
		// On a crowded machine, a transport that works in the background may have sent it all before Forget.
		if j.Await(half); half.Err == nil {
			j.Expect(half, Text(1, long))
		}
		if got := bytes.TrimRight(half.Data, "\x00"); !bytes.HasPrefix(Text(1, long), got) {
			j.Fatal("the buffer was read after Forget")
		}
	}
}

func forgetHalfReceived(j *Job) {
	for peer := 1; peer < len(j.Ranks); peer++ {
		context := uint64(10 + peer)
		j.Connect(peer, 0)
		half, send := j.Receive(0, peer, context, 0, tooLong), j.Send(peer, 0, context, 0, Text(1, tooLong))
		j.Ranks[0].Poll()
		j.Ranks[0].Forget(context, nil)
		done := half.Done.Load() // on a crowded machine, all may have come already
		clear(half.Data[:long])

		j.Send(peer, 0, 1, 0, Text(2, long))
		j.Expect(j.Receive(0, peer, 1, 0, long), Text(2, long))
		if j.Await(send); half.Done.Load() != done || bytes.Count(half.Data[:long], []byte{0}) != long {
			j.Fatal("the receive was touched after Forget")
		}
	}
}

func concurrently(j *Job) {
	size := len(j.Ranks)
	var workers sync.WaitGroup
	for n := range 2 * size {
		context, rank := uint64(1+n/size), n%size
		workers.Go(func() {
			for round := range 60 {
				want, from := Text(round, round*round*50), []int{(rank + size - 1) % size, network.Any}[round%2]
				send, receive := j.Send(rank, (rank+1)%size, context, round, want), j.Receive(rank, from, context, round, len(want))
				j.Only(rank).until(func() bool { runtime.Gosched(); return send.Done.Load() && receive.Done.Load() })
				if send.Err != nil || receive.Err != nil || !bytes.Equal(receive.Data, want) {
					j.Errorf("round %d on rank %d goes wrong (%v, %v)", round, rank, send.Err, receive.Err)
				}
			}
		})
	}
	workers.Wait()
}

func huge(j *Job) {
	build, _ := debug.ReadBuildInfo()
	if testing.Short() || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		j.Skip("moves 2 GiB")
	}
	const body, tail = 1 << 31, 12345
	src, dst := aliasedBuffer(j, body, tail), aliasedBuffer(j, body, tail)
	copy(src[body:], Text(1, tail))
	r := &transport.Request{Context: 1, Data: dst}
	j.Ranks[1].Receive(r)
	if j.Succeed(j.Send(0, 1, 1, 0, src), r); r.Length != body+tail || !bytes.Equal(dst[body:], Text(1, tail)) {
		j.Fatalf("got %d bytes, or not the right ones", r.Length)
	}
}
