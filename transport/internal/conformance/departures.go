package conformance

import (
	"errors"
	"strings"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/transport"
)

var departures = []scenario{
	{"ForgetReachesPeersThatWaitNow", forgetNow},
	{"ForgetReachesPeersThatHaveNoConnectionYet", forgetLater},
	{"ForgetPassesOnItsCause", forgetCause},
	{"WatchTellsWhatAReceiveFromAnyCannot", watch},
	{"CloseDeliversToAPeerThatComputes", closeDelivers},
	{"CloseKeepsTheCauseOfAFailure", closeAfterFailure},
	{"RankThatClosedUnseenIsNotTakenForDead", closedUnseen},
}

const orderly = "closed the communicator while others wait for it"

// Blames waits for a request, which must fail with an error of some kind that blames a rank and has some words.
func (j *Job) Blames(r *transport.Request, rank int, kind error, words ...string) {
	j.Helper()
	j.Await(r)
	if blame, ok := errors.AsType[*fault.RankError](r.Err); !ok || blame.Rank != rank || blame.Host == "" || !errors.Is(r.Err, kind) {
		j.Fatalf("got %v, which should blame rank %d for %q", r.Err, rank, kind)
	}
	for _, word := range words {
		if !strings.Contains(r.Err.Error(), word) {
			j.Fatalf("%q should say %q", r.Err, word)
		}
	}
}

func (j *Job) network(rank int) network.Network { return j.Ranks[rank].(network.Network) }

func (j *Job) close(rank int) {
	j.Helper()
	if err := j.network(rank).Close(); err != nil {
		j.Fatal(err)
	}
	j.Ranks[rank] = nil
}

func forgetNow(j *Job) {
	receive, send := j.Receive(0, 1, 1, 1, 0), j.Send(2, 1, 1, 0, make([]byte, tooLong))
	j.Succeed(j.Send(1, 0, 1, 0, Text(1, 1000)))
	j.Connect(2, 1)
	j.settle()
	j.Ranks[1].Forget(1, nil)

	others := j.Only(0, 2)
	others.Blames(receive, 1, fault.ErrLost, orderly)
	others.Blames(send, 1, fault.ErrLost, orderly)
	others.Expect(j.Receive(0, 1, 1, 0, 1000), Text(1, 1000))
	others.Blames(j.Receive(0, 1, 1, 0, 1000), 1, fault.ErrLost, orderly)
	j.Connect(1, 0)
}

func forgetLater(j *Job) {
	j.Ranks[1].Forget(1, nil)
	others := j.Only(0, 2)
	others.Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrLost, orderly)
	others.Blames(j.Send(2, 1, 1, 0, make([]byte, long)), 1, fault.ErrLost, orderly)
}

func forgetCause(j *Job) {
	j.Ranks[1].Forget(1, errors.New("ran out of time"))
	j.Ranks[1].Forget(1, nil)
	j.Ranks[1].Forget(2, &fault.RankError{Rank: 2, Host: "cn9", Err: fault.New(fault.ErrMismatch, "called bcast%5000s", "")})
	j.Only(0).Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrBroken, "gave up: ran out of time")
	j.Only(0).Blames(j.Receive(0, 1, 2, 0, 0), 2, fault.ErrMismatch, "rank 2 on cn9 called bcast")
}

func watch(j *Job) {
	unnamed := j.Receive(0, network.Any, 1, 0, 0)
	for rank, cause := range map[int]error{1: nil, 2: fault.ErrAborted} {
		j.network(0).Watch(1, rank)
		j.Connect(0, rank)
		if _, err := j.network(0).Gone(1, rank); err != nil {
			j.Fatal(err)
		}
		j.Ranks[rank].Forget(1, cause)
		if failed := j.Only(0).awaitGone(1, rank); failed != (cause != nil) {
			j.Errorf("after Forget with %v, failed is %v", cause, failed)
		}
		if _, err := j.network(0).Gone(2, rank); err != nil || unnamed.Done.Load() {
			j.Errorf("another context (%v) or a receive from any has failed too", err)
		}
	}
}

// awaitGone waits until rank 0 knows that another has left.
func (j *Job) awaitGone(context uint64, rank int) (failed bool) {
	j.until(func() bool {
		var err error
		failed, err = j.network(0).Gone(context, rank)
		return err != nil
	})
	return failed
}

func closeDelivers(j *Job) {
	const count = 30
	j.Connect(0, 1)
	for tag := range count {
		j.Only(1).Succeed(j.Send(1, 0, 1, tag, Text(tag, 100_000)))
	}
	j.Send(0, 1, 1, 0, Text(0, long)) // input that is never read
	j.close(1)
	for tag := range count {
		j.Expect(j.Receive(0, 1, 1, tag, 100_000), Text(tag, 100_000))
	}
	j.Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrLost, orderly)
	if j.awaitGone(1, 1) {
		j.Error("an orderly Close counts as a failure")
	}
}

func closeAfterFailure(j *Job) {
	j.Connect(0, 1)
	j.Ranks[1].Forget(1, fault.New(fault.ErrMismatch, "saw bcast"))
	j.close(1)
	j.Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrMismatch, "saw bcast")
}

func closedUnseen(j *Job) {
	j.close(1)
	j.Blames(j.Receive(0, 1, 1, 0, 0), 1, fault.ErrLost)
	j.Blames(j.Send(0, 1, 1, 0, nil), 1, fault.ErrLost)
	if j.awaitGone(1, 1) {
		j.Error("a rank that may have finished counts as failed")
	}
}
