package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/mpool"
)

func TestExactlyOneRankCreatesTheSegment(t *testing.T) {
	for _, size := range []int{1, 2, 64} {
		var creators atomic.Int64
		job := newJob(t, size)
		for rank := range job {
			job[rank].Pools = func(ranks int) []mpool.PoolConfig {
				creators.Add(int64(ranks))
				return counterPool
			}
		}
		wantSuccess(t, arrive(t, job...))
		if creators.Load() != int64(size) {
			t.Errorf("segments were made for %d ranks, want one for all %d", creators.Load(), size)
		}
	}
}

// modexOf starts a job whose ranks are on the nodes that nodeOf gives, and returns rank 0's modex.
func modexOf(t *testing.T, job []Config, nodeOf func(rank int) int) Modex {
	t.Helper()
	for rank := range job {
		job[rank].Node, job[rank].Host = fmt.Sprint(nodeOf(rank)), fmt.Sprint("cn", nodeOf(rank))
		job[rank].Enter = func(*Job) ([]byte, error) { return []byte{byte(rank)}, nil }
	}
	others := arrive(t, job[1:]...)
	modex, err := meet(t.Context(), job[0])
	if wantSuccess(t, others); err != nil {
		t.Fatal(err)
	}
	return modex
}

// hosted gives a job the launcher of an MPI's ranks, which have no key.
func hosted(job []Config) []Config {
	inboxes := make([][]chan []byte, len(job))
	for rank := range job {
		for range job {
			inboxes[rank] = append(inboxes[rank], make(chan []byte, 1))
		}
		job[rank].Rank, job[rank].Size = rank, len(job)
		job[rank].Launcher = launcher.Hosted(rank, len(job), launcher.ByAllgather(func(own []byte) (all []byte, _ error) {
			for _, inbox := range inboxes {
				inbox[rank] <- own
			}
			for _, from := range inboxes[rank] {
				all = append(all, <-from...)
			}
			return all, nil
		})).Launcher
	}
	return job
}

func TestRanksOfANodeFindEachOtherInAnyOrder(t *testing.T) {
	want := []string{"[0 3 4 6] cn7 [0]", "[1 5] cn1 [1]", "[2] cn4 [2]"}
	for _, job := range [][]Config{newJob(t, 7), hosted(newJob(t, 7))} {
		records, err := modexOf(t, job, func(rank int) int { return []int{7, 1, 4, 7, 7, 1, 7}[rank] }).Records()
		var got []string
		for _, r := range records {
			got = append(got, fmt.Sprintf("%v %s %d", slices.Collect(r.Ranks), r.Host, r.Endpoint))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestModexHasOneRecordPerNodeHoweverManyRanks(t *testing.T) {
	var lengths []int
	for _, perNode := range []int{2, 32} {
		for _, nodeOf := range []func(int) int{func(r int) int { return r / perNode }, func(r int) int { return r % 3 }} {
			modex := modexOf(t, newJob(t, 3*perNode), nodeOf)
			if records, err := modex.Records(); len(records) != 3 || err != nil {
				t.Errorf("%d ranks on each of 3 nodes: %d records, %v", perNode, len(records), err)
			}
			lengths = append(lengths, len(modex))
		}
	}
	if slices.Min(lengths) != slices.Max(lengths) {
		t.Errorf("the modex has lengths %v", lengths)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(encodeRecord(ranks.Of(0, 2, 4, 5), "cn1", []byte{1, 2}))
	f.Fuzz(func(t *testing.T, b []byte) {
		records, err := Modex(b).Records()
		if err == nil && slices.ContainsFunc(records, func(r Record) bool { return slices.Collect(r.Ranks) == nil }) {
			t.Errorf("a node without ranks: %v", records)
		}
	})
}

func TestTwoJobsNeverMeet(t *testing.T) {
	a, b := newJob(t, 3), newJob(t, 3)
	wantSuccess(t, arrive(t, a[0], a[1], b[2], b[1], a[2], b[0]))
}

func TestRanksMayMeetAgainAtOnce(t *testing.T) {
	var ranks sync.WaitGroup
	for rank, m := range newJob(t, 4) {
		ranks.Go(func() {
			for round := range 50 {
				if _, err := meet(t.Context(), m); err != nil {
					t.Errorf("rank %d, round %d: %v", rank, round, err)
					return
				}
			}
		})
	}
	ranks.Wait()
}

func TestRanksMeetAtARootOnTCP(t *testing.T) {
	job, _ := overTCP(t, 3)
	wantSuccess(t, arrive(t, job[2], job[1], job[0]))
}

func TestTimeoutNamesTheMissingRanks(t *testing.T) {
	t.Parallel()
	for size, missing := range map[int]string{2: "for rank 1;", 3: "for ranks 1, 2;", 12: "7, 8 and 3 more;"} {
		alone := newJob(t, size)[0]
		alone.Timeout = 300 * time.Millisecond
		wantFailure(t, arrive(t, alone), fault.ErrLost, missing)
	}
}

func TestAllHearOfTheMissingRankWhoeverTimesOut(t *testing.T) {
	t.Parallel()
	for impatient := range 2 {
		job := newJob(t, 3)
		job[impatient].Timeout = time.Second
		wantFailure(t, arrive(t, job[:2]...), fault.ErrLost, "for rank 2")
	}
}

func TestContextEndsTheWait(t *testing.T) {
	t.Parallel()
	job, gaveUp := newJob(t, 2), make(chan struct{})
	ctx, cancel := context.WithCancel(t.Context())
	job[0].Enter = func(*Job) ([]byte, error) { <-gaveUp; return nil, nil }
	job[1].Enter = func(*Job) ([]byte, error) { cancel(); return nil, nil }
	other := arrive(t, job[0])
	if _, err := meet(ctx, job[1]); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	close(gaveUp)
	wantFailure(t, other, fault.ErrLost, "rank 1 left during start-up")
}

func TestDuplicateRankIsAnErrorForAll(t *testing.T) {
	t.Parallel()
	secret := launcher.NewSecret()
	for twin := range 2 {
		job := slices.Concat(jobWithKey(t, 3, secret)[:twin+1], jobWithKey(t, 3, secret)[twin:twin+1])
		wantFailure(t, arrive(t, job...), fault.ErrMismatch, fmt.Sprint("two processes are rank ", twin))
	}
}

func TestTwoRanksInOneProcessAreAnError(t *testing.T) {
	job := newJob(t, 2)
	job[0].Goroutines, job[1].Goroutines = false, false
	for _, result := range arrive(t, job...) {
		if err := <-result; err == nil || !strings.Contains(err.Error(), "use package tuttitest") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDisagreementIsAnErrorForAll(t *testing.T) {
	secret := launcher.NewSecret()
	wantFailure(t, arrive(t, jobWithKey(t, 2, secret)[0], jobWithKey(t, 3, secret)[1]), fault.ErrMismatch,
		`TUTTI_SIZE is "2" on rank 0 but "3" on rank 1`)
	for odd, want := range []string{`X is "on" on rank 0 but "" on rank 1`, `X is "" on rank 0 but "on" on rank 1`} {
		for _, job := range [][]Config{newJob(t, 2), hosted(newJob(t, 2))} {
			job[odd].Terms = map[string]string{"X": "on"}
			wantFailure(t, arrive(t, job...), fault.ErrMismatch, want)
		}
	}
}

func TestFailureToEnterReachesAll(t *testing.T) {
	for failing := range 2 {
		for _, job := range [][]Config{newJob(t, 2), hosted(newJob(t, 2))} {
			job[failing].Enter = func(*Job) ([]byte, error) { return nil, fault.New(fault.ErrNoMemory, "no room") }
			wantFailure(t, arrive(t, job...), fault.ErrNoMemory, "no room")
		}
	}
}

func newRendezvous(t *testing.T, rank int, name, secret string) *rendezvous {
	r := &rendezvous{rank: rank, secret: []byte(secret), goroutines: true, address: &net.UnixAddr{Net: "unix", Name: "@" + name}}
	t.Cleanup(r.close)
	return r
}

func TestOnlyRanksWithTheSecretGetIntoTheRendezvous(t *testing.T) {
	name := launcher.NewSecret()
	creator := newRendezvous(t, 0, name, "right")
	if err := creator.arrive(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, noise := range []string{"", strings.Repeat("hello?", 100)} {
		conn, err := net.DialUnix("unix", nil, creator.address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = conn.Write([]byte(noise)) // the creator may have hung up
	}
	stranger := newRendezvous(t, 1, name, "wrong")
	if err := stranger.arrive(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := stranger.receive(); !errors.Is(err, fault.ErrLost) {
		t.Errorf("a client with the wrong secret got %v", err)
	}
	if err := newRendezvous(t, 2, name, "right").arrive(t.Context()); err != nil {
		t.Error(err)
	}
	place, err := creator.handOut(func(int) mpool.Config { return mpool.Config{} })
	if err = errors.Join(err, place.Segment.Close()); err != nil || !slices.Equal(place.Neighbours, []int{0, 2}) {
		t.Errorf("the node has ranks %v, %v; want 0 and 2", place.Neighbours, err)
	}
}
