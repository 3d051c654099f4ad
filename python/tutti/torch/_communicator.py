"""A tutti_comm, and how the ranks of a group come by one."""

import ctypes
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from datetime import timedelta
from typing import Any

from torch._C._distributed_c10d import Store

from . import _cpus, _signals
from ._library import AllgatherFunction, Host, check, library
from ._store import Meeting

DESTROYED = "the process group has been destroyed"

_open: list["Communicator"] = []


class Communicator:
    """It joins a job that all its ranks are in, so as to share that job's memory and connections, or else starts one."""

    def __init__(self, store: Store, rank: int, size: int, timeout: timedelta) -> None:
        self.rank, self.size = rank, size
        self.library = library()
        self.handle = ctypes.c_void_p()
        self.share = _cpus.Share(1, 0)
        self._job, self._job_rank = "", rank
        meeting = Meeting(store, rank, size, timeout)
        try:
            _apart_from_signals(lambda: self._join(meeting))
        finally:
            meeting.abandoned = True
        self.set_timeout(timeout)
        _open.append(self)

    def set_timeout(self, timeout: timedelta) -> None:
        self.timeout = timeout
        check(self.library.tutti_comm_set_timeout(self.handle, timeout.total_seconds()))

    def cancel(self) -> None:
        """Ends the calls that wait, now or later."""
        self.library.tutti_comm_cancel(self.handle)

    def free(self) -> None:
        """No call may be running."""
        _open.remove(self)
        handle, self.handle.value = self.handle.value, None
        check(self.library.tutti_comm_free(handle))

    def _join(self, meeting: Meeting) -> None:
        peers = {other._job: other for other in _open}
        own = json.dumps([_cpus.identity(), {job: peer._job_rank for job, peer in peers.items()}]) + "\n"
        cpus, everyone = zip(*map(json.loads, meeting.allgather(own.encode()).splitlines()), strict=True)
        share = _cpus.Share(cpus.count(cpus[self.rank]), cpus[: self.rank].count(cpus[self.rank]))
        self.share = max([*(peer.share for peer in _open), share], key=lambda known: known.ranks)
        shared = [job for job in everyone[0] if len({its[job] for its in everyone if job in its}) == self.size]
        failures: list[Exception] = []

        @AllgatherFunction  # type: ignore[untyped-decorator]
        def allgather(_context: int, dst: int, src: int, length: int) -> int:
            try:
                ctypes.memmove(dst, meeting.allgather(ctypes.string_at(src, length)), self.size * length)
            except Exception as failure:  # noqa: BLE001 (it is raised below)
                failures.append(failure)
            return len(failures)

        if shared:
            peer = peers[shared[0]]
            self._job, self._job_rank = peer._job, peer._job_rank
            ranks = (ctypes.c_int * self.size)(*(its[self._job] for its in everyone))
            code = self.library.tutti_comm_create(peer.handle, ranks, self.size, allgather, None, self.handle)
        else:
            self._job = meeting.name
            host = Host(ctypes.sizeof(Host), self.rank, self.size, allgather=allgather, interrupted=_signals.interrupted)
            code = self.library.tutti_init(host, self.handle)
        if failures:
            raise failures[0]
        check(code)
        meeting.close()


def _apart_from_signals(function: Callable[[], Any]) -> None:
    """Runs a function on another thread. Ctrl-C then ends the wait for it, and never lands in a callback from C."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except Exception as failure:  # noqa: BLE001 (result raises it)
            outcome.set_exception(failure)

    threading.Thread(target=run, name="tutti start-up", daemon=True).start()
    outcome.result()
