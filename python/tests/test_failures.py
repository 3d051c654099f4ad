"""No rank hangs: timeouts, Ctrl-C, deaths and mismatches."""

import os
import signal
import sys
import threading
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import DistBackendError
from torch.nn.parallel import DistributedDataParallel

from ranks import FORK, run


def backward():
    model = DistributedDataParallel(nn.Linear(2, 2), init_sync=False)
    model(torch.ones(2)).sum().backward()


WAITS = {
    "blocking": lambda: dist.all_reduce(torch.ones(1)),
    "work": lambda: dist.all_reduce(torch.ones(1), async_op=True).wait(),
    "future": lambda: dist.all_reduce(torch.ones(1), async_op=True).get_future().wait(),
    "backward": backward,
    "recv": lambda: dist.recv(torch.ones(1), 1),
}


def alone(function, **named):
    """Runs a function on rank 0, while rank 1 lives and makes no call."""
    over = FORK.Event()

    def main(rank):
        if rank == 0:
            function()
            dist.destroy_process_group()
            over.set()
        assert over.wait(60)

    run(main, **named)


def signal_soon(number):
    threading.Timer(0.3, os.kill, (os.getpid(), number)).start()


@pytest.mark.parametrize("way", WAITS)
def test_the_groups_timeout_holds(way):
    def main():
        with pytest.raises(RuntimeError, match=r"timed out \(the timeout is 100ms\) while waiting for .*rank 1") as raised:
            WAITS[way]()
        assert raised.type is DistBackendError or way in ("future", "backward")

    alone(main, timeout=0.1)


def test_a_calls_own_timeout_holds():
    def main():
        with pytest.raises(DistBackendError, match="the timeout is 50ms"):
            dist.group.WORLD.barrier(timeout=timedelta(milliseconds=50)).wait()

    alone(main)


@pytest.mark.parametrize("way", [*WAITS, "new_group"])
def test_ctrl_c_ends_a_wait(way):
    def wait():
        try:
            (dist.new_group if way == "new_group" else WAITS[way])()
        except RuntimeError:  # of a future, which comes just before
            threading.Event().wait(60)

    def main():
        signal_soon(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            wait()

    alone(main, timeout=1000)


def test_a_handler_that_returns_lets_the_call_go_on():
    handled = FORK.Event()

    def main(rank):
        if rank == 0:
            signal.signal(signal.SIGINT, lambda *_: handled.set())
            signal_soon(signal.SIGINT)
        else:
            assert handled.wait(60)
        dist.all_reduce(x := torch.ones(1))
        assert x.item() == 2

    run(main)


def test_a_child_neither_waits_for_a_call_nor_interrupts_its_parents():
    over = FORK.Event()

    def child():
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        with pytest.raises(DistBackendError, match="child of a fork"):
            dist.barrier(async_op=True)
        threading.Event().wait(0.3)

    def main(rank):
        assert rank == 0 or over.wait(60)
        future = dist.all_reduce(torch.ones(1), async_op=True).get_future()
        if rank == 0:
            (process := FORK.Process(target=child)).start()
            process.join()
            over.set()
            assert process.exitcode == 0
        assert future.wait()[0].item() == 2

    run(main)


def test_a_handler_may_destroy_the_group_and_exit_but_not_make_calls():
    def handler(*_):
        with pytest.raises(DistBackendError, match="have it set a flag"):
            dist.barrier()
        dist.destroy_process_group()
        sys.exit(7)

    over = FORK.Event()

    def main(rank):
        if rank == 0:
            signal.signal(signal.SIGTERM, handler)
            signal_soon(signal.SIGTERM)
            try:
                dist.barrier()
            finally:
                over.set()
        assert over.wait(60)

    run(main, statuses=[7, 0])


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize("way", ["blocking", "backward", "recv"])
def test_a_death_is_named(way, nodes):
    def main(rank):
        if rank == 1:
            dist.recv(torch.ones(1), 0)
            os.kill(os.getpid(), signal.SIGKILL)
        dist.send(torch.ones(1), 1)
        with pytest.raises(RuntimeError, match=r"tutti: rank 0: .*rank 1 on \S+ (died|has ended)"):
            WAITS[way]()

    run(main, nodes=nodes, statuses=[0, -signal.SIGKILL])


def test_a_mismatch_shows_both_calls():
    def main(rank):
        with pytest.raises(DistBackendError, match="all ranks must make the same calls") as raised:
            dist.all_reduce(torch.ones(3 + rank))
        assert "(sum, 3 \N{MULTIPLICATION SIGN} float32)" in str(raised.value)
        assert "(sum, 4 \N{MULTIPLICATION SIGN} float32)" in str(raised.value)

    run(main)


def test_a_group_is_gone_even_if_its_end_reports_a_mismatch():
    sent = FORK.Barrier(2)

    def main(rank):
        dist.broadcast(torch.ones(1), rank)
        sent.wait(60)
        try:
            dist.destroy_process_group()
        except DistBackendError as failure:
            return str(failure), dist.is_initialized()
        return "", False

    texts, initialized = zip(*run(main), strict=True)
    assert "all ranks must make the same calls" in "".join(texts)
    assert not any(initialized)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: dist.all_gather([x.clone(), x.clone()], x),
        lambda x: dist.all_to_all_single(x.clone(), x),
        lambda x: dist.reduce_scatter(x.clone(), [x, x]),
    ],
)
def test_blocks_of_the_wrong_length_are_a_mismatch(call):
    def main(rank):
        with pytest.raises(DistBackendError, match="all ranks must make the same calls"):
            call(torch.ones(2 + 2 * rank))

    run(main)


def test_a_rank_that_never_joins_is_named():
    def main():
        with pytest.raises(dist.DistStoreError, match=r"waited 0\.1 s for rank 1 to join a group of 2"):
            dist.new_group(timeout=timedelta(seconds=0.1))

    alone(main)
