"""Where the threads that make a group's calls run."""

import contextlib
import ctypes
import os
from pathlib import Path
from typing import NamedTuple

import torch

_current_cpu = ctypes.PyDLL(None).sched_getcpu


def identity() -> str:
    """Returns a text that is the same for ranks that may use the same CPUs."""
    machine = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{machine}/{hash(frozenset(os.sched_getaffinity(0)))}"


class Share(NamedTuple):
    """The ranks that are known to use the same CPUs as this one, and its place among them."""

    ranks: int
    place: int


class Placement:
    """With a CPU to spare, Linux finds that for a thread. Without, it often gives two ranks' threads the same CPU, where
    they take turns at every chunk of a call. So each rank then has its own part of the CPUs, its home, and the queue's
    thread follows the one that starts its calls."""

    def __init__(self, thread: int, share: Share) -> None:
        self._thread, self._ranks = thread, share.ranks
        self._allowed = self._given = os.sched_getaffinity(thread)
        each = len(self._allowed) // share.ranks
        self._home = set(sorted(self._allowed)[share.place * each :][:each]) or self._allowed
        with contextlib.suppress(OSError):  # its waking must not take the CPU from a thread that has the GIL
            if os.sched_getscheduler(thread) == os.SCHED_OTHER:
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))

    def send_home(self) -> None:
        """Moves the calling thread, and leaves it as free to move on as it was."""
        if _current_cpu() in self._home or self._has_spare() or os.sched_getaffinity(0) != self._allowed:
            return
        with contextlib.suppress(OSError):  # it is only for speed
            try:
                os.sched_setaffinity(0, self._home)
            finally:
                os.sched_setaffinity(0, self._allowed)

    def update(self) -> None:
        """Places the queue's thread for a call that the calling thread starts."""
        self.send_home()
        wanted = self._allowed if self._has_spare() else {_current_cpu()}
        if wanted != self._given:
            self._given = wanted
            with contextlib.suppress(OSError):
                os.sched_setaffinity(self._thread, wanted)

    def _has_spare(self) -> bool:
        return self._ranks * torch.get_num_threads() < len(self._allowed)
