package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

// The calls that each mock can fail: those of start-up, and those that also come later.
var mockCalls = map[string]struct{ early, late string }{
	"verbs": {
		"ibv_get_device_list ibv_open_device ibv_query_device ibv_query_port ibv_query_gid ibv_alloc_pd ibv_create_cq " +
			"ibv_create_srq ibv_create_qp ibv_modify_qp ibv_reg_mr",
		"ibv_post_srq_recv ibv_post_send ibv_poll_cq send adapter",
	},
	"ofi": {
		"fi_getinfo fi_fabric fi_domain fi_av_open fi_cq_open fi_endpoint fi_ep_bind fi_enable fi_getname fi_av_insert",
		"fi_trecv fi_tsend fi_cq_read send",
	},
	"ucx": {"ucp_init_version ucp_worker_create ucp_worker_get_address ucp_ep_create", "ucp_tag_recv_nbx ucp_tag_send_nbx"},
}

// failing has rank 1's library fail a call from now on.
func failing(call string) func(rank int) error {
	return func(rank int) error {
		if rank != 1 {
			return nil
		}
		return os.Setenv("MOCK_FAIL", call)
	}
}

func TestOnMockFabrics(t *testing.T) {
	if testbed.Race {
		t.Skip("the mock of verbs also runs among the other fabrics")
	}
	testbed.On(t, testbed.Mocks, func(t *testing.T, on testbed.Fabric) {
		f, calls := fabricJob{on}, mockCalls[on.Transport]
		for call := range strings.FieldsSeq(calls.early + " " + calls.late) {
			t.Run("FailureAtTheStartMovesAllToTCP/"+call, func(t *testing.T) { f.failsEarly(t, call) })
		}
		for call := range strings.FieldsSeq(calls.late) {
			t.Run("FailureInACallIsAnErrorOnBothRanks/"+call, func(t *testing.T) { f.failsLate(t, call) })
		}
		switch on.Transport {
		case "ofi":
			t.Run("SlingshotRegistersItsPackets", func(t *testing.T) { f.failsEarly(t, "fi_mr_reg", "MOCK_PROVIDER=cxi") })
		case "verbs":
			t.Run("FailureInACallIsAnErrorOnBothRanks/read", func(t *testing.T) { f.failsLate(t, "read") })
			t.Run("WhatCannotBeRegisteredGoesInPackets", f.unregistered)
			t.Run("OwnMemoryIsRegisteredOnce", f.registeredOnce)
			t.Run("RanksSpreadOverPortsWithTheirSettings", f.spreads)
			t.Run("PortThatWillNotOpenIsPassedOver", f.nextPort)
			t.Run("PortsOnSeparateNetworksAreNotMixed", f.islands)
			t.Run("JobThatMayExceedTheQueuePairsGoesElsewhere", f.tooManyPairs)
		}
	})
}

func (f fabricJob) failsEarly(t *testing.T, call string, env ...string) {
	j := f.of(2, collectives(1), failing(call))
	j.env = append([]string{"TUTTI_TRANSPORT=shm," + f.Transport + ",tcp"}, env...)
	wantWords(t, j.run(t), "mock: failing "+call, "using tcp, because ", " "+f.Transport+" ca")
}

// thenFailing is a job whose library fails once the job runs. The variable is there from the start, so that the
// environment does not move under the library's feet.
func (f fabricJob) thenFailing(call string, main rankFunc) job {
	j := f.of(2, inTurn(func(_ context.Context, c *tutti.Comm) error { return failing(call)(c.Rank()) }, main))
	j.env = append(j.env, "MOCK_FAIL=")
	return j
}

func (f fabricJob) failsLate(t *testing.T, call string) {
	wantWords(t, f.thenFailing(call, func(ctx context.Context, world *tutti.Comm) (err error) {
		for err == nil {
			err = collectives(bulk)(ctx, world)
		}
		if errors.Is(err, tutti.ErrLost) && strings.Contains(err.Error(), "is cut off ("+f.Transport+" on ") {
			return nil
		}
		return err
	}).run(t), "mock: failing "+call)
}

func (f fabricJob) unregistered(t *testing.T) {
	wantWords(t, f.thenFailing("ibv_reg_mr", collectives(600_000)).run(t), "mock: failing")
}

// A message of 5 MiB has three frames. Beside those, each rank registers its packets.
func (f fabricJob) registeredOnce(t *testing.T) {
	const n, rounds = 5 << 20 / 8, 4
	for name, want := range map[string]int{"heap": 1 + 3*rounds, "Alloc": 1 + 1} {
		t.Run(name, func(t *testing.T) {
			j := f.of(2, func(ctx context.Context, c *tutti.Comm) (err error) {
				buf := make([]int, n)
				if name == "Alloc" {
					buf, err = tutti.Alloc[int](c, n)
				}
				for round := 0; round < rounds && err == nil; round++ {
					if c.Rank() == 0 {
						err = errors.Join(barrier(ctx, c), tutti.Send(ctx, c, fill(buf, round), 1, 0))
					} else {
						receive := tutti.Irecv(c, buf, 0, 0)
						err = errors.Join(barrier(ctx, c), receive.Wait(ctx), verify("recv", buf, func(i int) int { return input(round, i) }))
					}
				}
				return err
			})
			j.env = append(j.env, "MOCK_LOG=1")
			if log := j.run(t); strings.Count(log, fmt.Sprintf(" %d registrations", want)) != 2 {
				t.Errorf("want %d registrations on each rank:\n%s", want, log)
			}
		})
	}
}

// onTwoPorts runs two nodes of two ranks, and returns how many of them have read through each device.
func (f fabricJob) onTwoPorts(t *testing.T, env ...string) (readers [2]int, log string) {
	j := f.of(4, collectives(bulk), onNodes(2))
	j.env = append(append(j.env, "MOCK_LOG=1"), env...)
	log = j.run(t)
	for line := range strings.Lines(log) {
		for device := range readers {
			if strings.HasPrefix(line, fmt.Sprint("mock: mock", device, " had")) && !strings.Contains(line, " 0 reads") {
				readers[device]++
			}
		}
	}
	return readers, log
}

func (f fabricJob) spreads(t *testing.T) {
	readers, log := f.onTwoPorts(t, "TUTTI_SERVICE_LEVEL=3", "TUTTI_TRAFFIC_CLASS=106")
	if readers != [2]int{2, 2} || strings.Count(log, "service level 3, traffic class 106") != 4 {
		t.Error(log)
	}
}

func (f fabricJob) nextPort(t *testing.T) {
	if readers, log := f.onTwoPorts(t, "MOCK_ABSENT=mock0"); readers != [2]int{0, 4} || strings.Contains(log, "because") {
		t.Error(log)
	}
}

func (f fabricJob) islands(t *testing.T) {
	readers, log := f.onTwoPorts(t, "MOCK_ISLANDS=1", "TUTTI_LINK_TIMEOUT=2s")
	if wantWords(t, log, "using verbs, because with each node's ranks spread over its ports, verbs carries nothing"); readers != [2]int{4, 0} {
		t.Error(log)
	}
}

func (f fabricJob) tooManyPairs(t *testing.T) {
	j := f.of(3, barrier)
	j.env = []string{"MOCK_MAX_QP=1", "FI_PROVIDER=nonesuch", "UCX_TLS=nonesuch"}
	wantWords(t, j.run(t), "the job may need 2 queue pairs on a device that has 1")
}
