package tutti_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/tuttitest"
)

type letter struct{ From, To, Tag, Length int }

func (l letter) text(number int) []byte {
	text := make([]byte, l.Length)
	_, _ = rand.NewChaCha8([32]byte{byte(number)}).Read(text)
	return text
}

// Every rank sends all its letters before it receives any, and asks for them in a random order, with wildcards.
func TestMessagesMatchInTheOrderOfSending(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		j := job{Size: rapid.IntRange(1, 5).Draw(t, "ranks"), Mapped: rapid.Bool().Draw(t, "mapped")}
		letters := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) letter {
			rank := rapid.IntRange(0, j.Size-1)
			return letter{rank.Draw(t, "from"), rank.Draw(t, "to"), rapid.IntRange(0, 2).Draw(t, "tag"), rapid.IntRange(0, 300_000).Draw(t, "length")}
		}), 0, 40).Draw(t, "letters")
		seed := rapid.Uint64().Draw(t, "order")

		err := j.run(func(ctx context.Context, c *tutti.Comm) error {
			var due []int
			for i, l := range letters {
				if l.From == c.Rank() {
					if err := tutti.Send(ctx, c, l.text(i), l.To, l.Tag); err != nil {
						return err
					}
				}
				if l.To == c.Rank() {
					due = append(due, i)
				}
			}
			r, buf := rand.New(rand.NewPCG(seed, 0)), make([]byte, 300_000)
			for len(due) > 0 {
				some := letters[due[r.IntN(len(due))]]
				from, tag := []int{some.From, tutti.AnySource}[r.IntN(2)], []int{some.Tag, tutti.AnyTag}[r.IntN(2)]
				status, err := tutti.Recv(ctx, c, buf, from, tag)
				if err != nil {
					return err
				}
				first := slices.IndexFunc(due, func(i int) bool {
					l := letters[i]
					return l.From == status.Source && (from == l.From || from == tutti.AnySource) && (tag == l.Tag || tag == tutti.AnyTag)
				})
				if first < 0 {
					return errors.New("received a message that nobody sent")
				}
				l := letters[due[first]]
				if err := errors.Join(equal(buf[:status.Count], l.text(due[first])), equal([]int{status.Tag}, []int{l.Tag})); err != nil {
					return err
				}
				due = slices.Delete(due, first, first+1)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestEveryRankCanTalkToEveryOther(t *testing.T) {
	onBoth(t, 64, func(ctx context.Context, c *tutti.Comm) error {
		got := make([]int, 3000)
		for shift := range c.Size() {
			from, to := (c.Rank()+c.Size()-shift)%c.Size(), (c.Rank()+shift)%c.Size()
			_, err := tutti.SendRecv(ctx, c, got, slices.Repeat([]int{c.Rank()}, len(got)), from, to, shift)
			if err := errors.Join(err, equal(got, slices.Repeat([]int{from}, len(got)))); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestMessagesStayInTheirCommunicator(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, world *tutti.Comm) error {
		reversed, err := world.Split(ctx, 0, -world.Rank())
		if err != nil {
			return err
		}
		if world.Rank() == 0 {
			return errors.Join(tutti.Send(ctx, world, []int{1}, 1, 0), tutti.Send(ctx, reversed, []int{2}, 0, 0))
		}
		got := make([]int, 2)
		status, err := tutti.Recv(ctx, reversed, got[:1], tutti.AnySource, tutti.AnyTag)
		return errors.Join(err, errorOf(tutti.Recv(ctx, world, got[1:], 0, 0)), equal(append(got, status.Source), []int{2, 1, 1}))
	})
}

func TestAMessageThatDoesNotFitIsKept(t *testing.T) {
	want := slices.Repeat([]int32{9}, 200_000)
	onBoth(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		if c.Rank() == 0 {
			return tutti.Send(ctx, c, want, 1, 4)
		}
		status, short := tutti.Recv(ctx, c, make([]int32, 10), 0, 4)
		got := make([]int32, status.Count)
		return errors.Join(fails(short, tutti.ErrArgument, "has 200000 elements", "len(dst) is 10"),
			errorOf(tutti.Recv(ctx, c, got, 0, 4)), equal(got, want))
	})
}

func TestALongSendGoesThroughWhileTheReceiverIsInACollective(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		want := slices.Repeat([]int{3}, 1<<18)
		if c.Rank() == 0 {
			return errors.Join(tutti.Send(ctx, c, want, 1, 0), c.Barrier(ctx))
		}
		got := make([]int, len(want))
		return errors.Join(c.Barrier(ctx), errorOf(tutti.Recv(ctx, c, got, 0, 0)), equal(got, want))
	})
}

func TestReceivingFromOneselfWhatWasNeverSentIsAnError(t *testing.T) {
	tuttitest.Run(t, 1, func(ctx context.Context, c *tutti.Comm) error {
		return fails(errorOf(tutti.Recv[int](ctx, c, nil, 0, 0)), tutti.ErrMismatch, "from itself")
	})
}

func TestWithoutATransportOnlyMessagesFail(t *testing.T) {
	tuttitest.Run(t, 2, func(ctx context.Context, c *tutti.Comm) error {
		return errors.Join(fails(tutti.Send[int](ctx, c, nil, 0, 0), tutti.ErrArgument, "add shm to TUTTI_TRANSPORT"), sums(ctx, c, 50_000, 0))
	}, tutti.WithSetting("TUTTI_TRANSPORT", "none"))
}

// layoutsOf3 have a receive from any rank use shared memory, the network, and both.
var layoutsOf3 = [][]int{nil, {0, 1, 2}, {0, 1, 1}}

func onLayoutsOf3(t *testing.T, f rankFunc) {
	t.Helper()
	for _, nodes := range layoutsOf3 {
		if err := (job{Size: 3, Nodes: nodes, Stay: true}).run(f); err != nil {
			t.Errorf("nodes %v: %v", nodes, err)
		}
	}
}

func TestAReceiveThatTimesOutBreaksNothingAndNamesWhomItAwaited(t *testing.T) {
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) (err error) {
		if c.Rank() != 1 {
			return errors.Join(c.Barrier(ctx), tutti.Send(ctx, c, []int{c.Rank() + 10}, 1, 7), sums(ctx, c, 5, 0))
		}
		abandoned, got := []int{-1}, make([]int, 2)
		for from, phrase := range map[int]string{2: "from rank 2 with tag 7", tutti.AnySource: "from any rank with tag 7"} {
			short, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
			status, late := tutti.Recv(short, c, abandoned, from, 7)
			cancel()
			err = errors.Join(err, fails(late, context.DeadlineExceeded, phrase), equal([]int{status.Source}, []int{tutti.AnySource}))
		}
		return errors.Join(err, c.Barrier(ctx), errorOf(tutti.Recv(ctx, c, got[:1], 0, 7)), errorOf(tutti.Recv(ctx, c, got[1:], 2, 7)),
			equal(append(got, abandoned...), []int{10, 12, -1}), sums(ctx, c, 5, 0))
	})
}

func TestNoMessageIsLostToReceivesThatKeepTimingOut(t *testing.T) {
	const each, length = 8, 300_000
	onLayoutsOf3(t, func(ctx context.Context, c *tutti.Comm) (err error) {
		if c.Rank() != 1 {
			for i := 0; i < each && err == nil; i++ {
				time.Sleep(time.Duration(i) * 500 * time.Microsecond)
				err = tutti.Send(ctx, c, slices.Repeat([]int{i}, length), 1, 0)
			}
			return err
		}
		ended, cancel := context.WithCancel(ctx)
		cancel()
		got := make([]int, length)
		for next := [3]int{}; next[0]+next[2] < 2*each && err == nil; {
			if status, late := tutti.Recv(ended, c, got, tutti.AnySource, 0); late != nil {
				err = errors.Join(fails(late, context.Canceled), ctx.Err())
			} else {
				err = equal(got, slices.Repeat([]int{next[status.Source]}, length))
				next[status.Source]++
			}
		}
		return err
	})
}
