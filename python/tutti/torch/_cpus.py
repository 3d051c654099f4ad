"""Where a queue's thread runs."""

import contextlib
import ctypes
import os
from pathlib import Path

import torch

_current_cpu = ctypes.PyDLL(None).sched_getcpu


def identity() -> str:
    """Returns a text that is the same for ranks that may use the same CPUs."""
    machine = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{machine}/{hash(frozenset(os.sched_getaffinity(0)))}"


class Placement:
    """With a CPU to spare, Linux finds that for the thread. Without, it often gives two ranks' threads the same CPU, where
    they take turns at every chunk of a call. So the thread then follows the one that starts its calls."""

    def __init__(self, thread: int, sharing_ranks: int) -> None:
        self._thread, self._sharing_ranks = thread, sharing_ranks
        self._allowed = self._given = os.sched_getaffinity(thread)
        with contextlib.suppress(OSError):  # its waking must not take the CPU from a thread that has the GIL
            if os.sched_getscheduler(thread) == os.SCHED_OTHER:
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))

    def update(self) -> None:
        has_spare = self._sharing_ranks * torch.get_num_threads() < len(self._allowed)
        wanted = self._allowed if has_spare else {_current_cpu()}
        if wanted != self._given:
            self._given = wanted
            with contextlib.suppress(OSError):  # it is only for speed
                os.sched_setaffinity(self._thread, wanted)
