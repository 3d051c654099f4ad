"""Sends and receives."""

import threading
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch.distributed import DistBackendError

from ranks import FORK, run, same

LONG = 3_000_000


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_ring_of_messages(nodes):
    def main(rank):
        after, before = (rank + 1) % 3, (rank - 1) % 3
        for length in (0, 5, LONG):
            sent, received = torch.arange(2 * length) + rank, torch.zeros(2, length, dtype=torch.int64)
            operations = [
                dist.P2POp(dist.isend, sent[::2], after, tag=1),
                dist.P2POp(dist.isend, sent[1::2], after, tag=2),
                dist.P2POp(dist.irecv, received[1], before, tag=2),
                dist.P2POp(dist.irecv, received[0], before, tag=1),
            ]
            for work in dist.batch_isend_irecv(operations):
                work.wait()
            same(received.t().flatten(), torch.arange(2 * length) + before)
        dist.send(torch.full((2,), rank), after)
        assert dist.recv((x := torch.zeros(2, 2, dtype=torch.int64))[:, 1]) == before
        assert x.tolist() == [[0, before]] * 2

    run(main, 3, nodes=nodes)


@pytest.mark.parametrize("nodes", [1, 2])
def test_long_messages_move_while_both_ranks_are_elsewhere(nodes):
    arrived = FORK.Event()

    def main(rank):
        x = torch.full((LONG,), float(rank))
        work = dist.irecv(x, 0) if rank else dist.isend(x, 1)
        if rank:
            work.get_future().then(lambda _: arrived.set())
        assert arrived.wait(60)
        work.wait()
        assert not x.any()

    run(main, nodes=nodes)


def test_a_thread_in_recv_holds_up_no_other():
    def main(rank):
        listener = threading.Thread(target=dist.recv, args=(x := torch.zeros(1), 1 - rank))
        listener.start()
        for _ in range(100):
            dist.barrier()
        dist.send(torch.tensor([rank + 1.0]), 1 - rank)
        listener.join()
        assert x.item() == 2 - rank

    run(main)


def test_a_wait_that_times_out_leaves_the_receive_running():
    def main(rank):
        work = dist.irecv(x := torch.zeros(1), 1 - rank)
        with pytest.raises(DistBackendError, match=r"timed out after 0\.05 s"):
            work.wait(timedelta(seconds=0.05))
        assert not work.is_completed()
        dist.barrier()
        dist.send(torch.ones(1), 1 - rank)
        assert work.wait()
        assert x.item() == 1

    run(main)


def test_a_message_that_is_too_long_is_an_error():
    def main(rank):
        dist.send(torch.ones(3), 1 - rank)
        with pytest.raises(DistBackendError, match="has 12 bytes, but the buffer has 8"):
            dist.recv(torch.ones(2), 1 - rank)
        dist.barrier()

    run(main)


def test_destroying_a_group_delivers_sends_and_takes_back_receives():
    def main(rank):
        dist.irecv(torch.zeros(1), 1 - rank, tag=9)
        dist.barrier()
        x = torch.full((LONG,), float(rank))
        if rank:
            dist.recv(x, 0)
        else:
            dist.isend(x, 1)
        assert not x.any()

    run(main)
