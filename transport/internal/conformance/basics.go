package conformance

import (
	"bytes"
	"slices"

	"github.com/tutti/tutti/transport"
)

// In these no rank sends to itself, and no send need be done before its receive has started.
var basics = []scenario{
	{"DataLengthAndLabelArrive", wholeMessage},
	{"PeersContextsAndTagsAreKeptApart", keptApart},
	{"ManyRequestsInFlightKeepTheirOrder", manyInFlight},
	{"MessageThatIsTooLongGivesItsLength", overlong},
	{"SendThatIsDoneArrivesWithoutItsSender", doneIsGone},
	{"ForgottenReceiveIsLeftAlone", forgottenReceive},
}

func wholeMessage(j *Job) {
	for _, length := range []int{0, 1, 1000, 70_000, long} {
		for _, receiveFirst := range []bool{true, false} {
			var r *transport.Request
			if receiveFirst {
				r = j.Receive(1, 0, 1, 0, length+1)
			}
			send := &transport.Request{Context: 1, Peer: 1, Data: Text(1, length), Label: [2]uint64{1 << 63, uint64(length)}}
			if err := j.Ranks[0].Send(send); err != nil {
				j.Fatal(err)
			}
			if j.Ranks[1].Poll(); !receiveFirst {
				r = j.Receive(1, 0, 1, 0, length+1)
			}
			j.Succeed(send)
			clear(send.Data) // which is the sender's again
			if j.Expect(r, Text(1, length)); r.Label != [2]uint64{1 << 63, uint64(length)} {
				j.Fatalf("a message came with the label %v, and was sent with %v", r.Label, send.Label)
			}
		}
	}
}

func keptApart(j *Job) {
	messages := []struct {
		from    int
		context uint64
		tag     int
	}{{1, 1, 0}, {2, 1, 0}, {1, 1 << 63, 0}, {1, 1, 7}}
	var sends []*transport.Request
	for i, m := range messages {
		sends = append(sends, j.Send(m.from, 0, m.context, m.tag, Text(i, 100)))
	}
	for i, m := range slices.Backward(messages) {
		j.Expect(j.Receive(0, m.from, m.context, m.tag, 100), Text(i, 100))
	}
	j.Succeed(sends...)
}

func manyInFlight(j *Job) {
	const count = 64
	length := func(i int) int { return []int{200_000, 3, 0, 9000}[i%4] }
	var sends, receives []*transport.Request
	for i := range count {
		sends = append(sends, j.Send(0, 1, 1, 0, Text(i, length(i))), j.Send(1, 0, 1, 0, Text(i, length(i))))
	}
	for i := range count {
		receives = append(receives, j.Receive(0, 1, 1, 0, length(i)), j.Receive(1, 0, 1, 0, length(i)))
	}
	for i, r := range receives {
		j.Expect(r, Text(i/2, length(i/2)))
	}
	j.Succeed(sends...)
}

func overlong(j *Job) {
	j.Send(0, 1, 1, 0, Text(1, 100))
	room := make([]byte, 100)
	r := &transport.Request{Context: 1, Data: room[:10]}
	j.Ranks[1].Receive(r)
	if j.Await(r); r.Err != nil || r.Length != len(room) || !bytes.Equal(room[10:], make([]byte, 90)) {
		j.Fatalf("a receive of 10 bytes must give a message of 100 that Length and no Err, and write nothing past its buffer; it gives %d and %v", r.Length, r.Err)
	}
}

func doneIsGone(j *Job) {
	r := j.Receive(1, 0, 1, 0, long)
	j.Succeed(j.Send(0, 1, 1, 0, Text(1, long)))
	j.Only(1).Expect(r, Text(1, long))
}

func forgottenReceive(j *Job) {
	r := j.Receive(1, 0, 2, 0, 100)
	j.Ranks[1].Forget(2, nil)
	j.Send(0, 1, 2, 0, Text(1, 100))
	j.Send(0, 1, 1, 0, Text(2, 100))
	if j.Expect(j.Receive(1, 0, 1, 0, 100), Text(2, 100)); !bytes.Equal(r.Data, make([]byte, 100)) {
		j.Fatal("a receive's buffer was written after Forget")
	}
}
