"""Runs a test's function on ranks that are forks of pytest, which spares each the import of PyTorch."""

import multiprocessing
import os
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

import tutti.torch  # noqa: F401

FORK = multiprocessing.get_context("fork")


def run(function, size=2, *, backend="tutti", nodes=1, timeout=60, statuses=None):
    """Returns what function(rank) returns on each rank. Statuses are the ranks' expected ones, if not 0."""
    with tempfile.TemporaryDirectory() as directory:

        def main(rank):
            os.environ["TUTTI_NODE"] = str(rank % nodes)
            store = f"file://{directory}/store"
            dist.init_process_group(backend, store, timedelta(seconds=60), size, rank)
            dist.group.WORLD.set_timeout(timedelta(seconds=timeout))
            torch.save(function(rank), Path(directory, str(rank)))
            if dist.is_initialized():
                dist.destroy_process_group()

        processes = [FORK.Process(target=main, args=(rank,)) for rank in range(size)]
        sys.stdout.flush()
        for process in processes:
            process.start()
        deadline = time.monotonic() + 120
        for process in processes:
            process.join(max(0, deadline - time.monotonic()))
        ended = [process.exitcode for process in processes]
        for process in processes:
            process.kill()
        assert ended == (statuses or [0] * size)
        results = [Path(directory, str(rank)) for rank in range(size)]
        return [torch.load(path, weights_only=False) if path.exists() else None for path in results]


def same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
