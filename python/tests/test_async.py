"""Calls with async_op, and their futures."""

import os
import threading

import pytest
import torch
import torch.distributed as dist
from torch.profiler import profile

from ranks import FORK, run, same


def test_a_call_completes_while_its_rank_is_elsewhere():
    started, completed = FORK.Event(), [FORK.Event(), FORK.Event()]

    def main(rank):
        assert rank == 0 or started.wait(60)
        work = dist.all_reduce(x := torch.ones(1_000_000), async_op=True)
        if rank == 0:
            assert not work.is_completed()
            started.set()
        future = work.get_future().then(lambda done: (completed[rank].set(), done.value()[0] / 2)[1])
        assert completed[rank].wait(60)
        same(future.wait(), torch.ones_like(x))
        assert work.wait()
        assert work.is_completed()
        assert work.result()[0] is x

    run(main)


def test_the_gil_is_free_during_a_call():
    other_thread_ran = FORK.Event()

    def main(rank):
        if rank == 0:
            threading.Timer(0.02, other_thread_ran.set).start()
        else:
            assert other_thread_ran.wait(60)
        dist.barrier()

    run(main)


def test_calls_keep_their_order_whoever_makes_them():
    def main(rank):
        tensors, works = [torch.full((1 + i % 7 * 1000,), float(i)) for i in range(600)], []
        for i, x in enumerate(tensors):
            works.append(dist.all_reduce(x, async_op=(i + rank) % 5 != 0))
            if i % (3 + rank) == 0 and works[i // 2] is not None:
                works[i // 2].wait()
        for work in filter(None, reversed(works)):
            work.wait()
        assert [x.unique().item() for x in tensors] == [2 * i for i in range(600)]

    run(main)


def test_a_call_that_needs_a_copy_sees_the_result_of_the_one_before():
    started = FORK.Event()

    def main(rank):
        assert rank == 0 or started.wait(60)
        x = torch.ones(8)[::2]
        works = [dist.all_reduce(x, async_op=True) for _ in range(3)]
        started.set()
        works[-1].wait()
        same(x, torch.full((4,), 8.0))

    run(main)


def test_a_tensor_may_get_other_data_during_a_call():
    replaced = FORK.Event()

    def main(rank):
        assert rank == 0 or replaced.wait(60)
        work = dist.all_reduce(x := torch.ones(10_000_000), dist.ReduceOp.AVG, async_op=True)
        x.data = torch.ones(3)
        replaced.set()
        work.wait()
        same(x, torch.ones(3))

    run(main)


def test_calls_leave_a_threads_binding_as_it_was():
    def main(rank):
        cpus = os.sched_getaffinity(0)
        for start in cpus:
            for binding in {start}, cpus:
                os.sched_setaffinity(0, binding)
                dist.barrier()
                assert os.sched_getaffinity(0) == binding

    run(main)


def test_a_callback_may_wait_for_a_further_call():
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    def main(rank):
        for _ in range(50):
            assert dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again).wait().item() == 4

    run(main)


def test_destroying_a_group_finishes_its_calls():
    def main(rank):
        group = dist.group.WORLD
        dist.all_reduce(x := torch.ones(1_000_000), async_op=True)
        dist.destroy_process_group()
        same(x, torch.full_like(x, 2))
        for call in (lambda: group.allreduce(x), lambda: group.send([x], 1 - rank, 0)):
            with pytest.raises(dist.DistBackendError, match="has been destroyed"):
                call()

    run(main)


def test_pytorchs_profiler_shows_calls():
    def main(rank):
        with profile() as profiler:
            dist.all_reduce(x := torch.ones(1))
            dist.broadcast(x, 0, async_op=True).wait()
        assert [event.name for event in profiler.events() if "tutti" in event.name] == [
            "tutti:all_reduce",
            "tutti:broadcast",
        ]

    run(main)
