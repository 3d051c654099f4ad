"""A group's collectives, which run one at a time in the order of their calls."""

import os
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from threading import get_ident

from torch.distributed import DistBackendError

from . import _signals
from ._collectives import Call
from ._communicator import DESTROYED
from ._cpus import Placement, Share
from ._library import check, error
from ._work import Work


class Queue:
    """Its own thread makes the calls while the program computes. A thread that has to wait for a call makes that itself
    if it can, which saves two switches of thread.

    KeyboardInterrupt can strike wherever Python calls a function or repeats a loop. So the right to make a call is no
    lock, but `_maker`, which a `finally` gives up without doing either.
    """

    def __init__(self, share: Share) -> None:
        self.process = os.getpid()
        self._lock = threading.RLock()  # for taking _maker, and for adding to _pending
        self._maker: int | None = None
        self._pending: deque[_Queued] = deque()
        self._last: Work | None = None  # once it is closing
        self._bell: SimpleQueue[bool] = SimpleQueue()  # False ends the thread
        self._thread = threading.Thread(target=self._serve, name="tutti collectives", daemon=True)
        self._thread.start()
        self._placement = Placement(self._thread.native_id or 0, share)

    def run(self, call: Call) -> None:
        """Makes a call after all earlier ones."""
        if not self.run_if_idle(call.run):
            self.start(call).wait()

    def run_if_idle(self, function: Callable[..., int | None], *arguments: object) -> bool:
        """Calls a function, which may return one of the library's codes, if no call is ahead of it."""
        me = self._caller()
        try:
            with self._lock:
                if self._maker is not None or self._pending or self._last is not None:
                    return False
                self._maker = me
            self._placement.send_home()
            check(function(*arguments) or 0)
            return True
        finally:
            if self._maker == me:
                self._maker = None
                if self._pending:
                    self._bell.put(True)

    def start(self, call: Call, *, is_last: bool = False) -> Work:
        if os.getpid() != self.process:  # which lacks the thread
            raise error("the child of a fork cannot use its parent's group; make the call in the parent")
        work = _Queued(self, call)
        in_callback = self._caller() == self._thread.ident
        if not in_callback and not is_last:
            _signals.ctrl_c.forget()
            self._placement.update()
        with self._lock:
            if self._last is not None:
                raise error(DESTROYED)
            self._pending.append(work)
            self._last = work if is_last else None
        self._bell.put(True)
        if in_callback:  # which may wait for the future, and then keep this thread from completing it
            work.complete()
        return work

    def close(self, nothing: Call) -> None:
        """Returns once all calls are done, and refuses further ones."""
        (self._last or self.start(nothing, is_last=True)).complete()
        self._bell.put(False)
        self._thread.join()

    def advance(self, goal: "_Queued | None" = None) -> bool:
        """Makes the next call, unless another thread is making one or the goal has begun. Reports whether it did."""
        me, work, failure = self._caller(), None, None
        try:
            with self._lock:
                if self._maker is None and self._pending and (goal is None or goal.call is not None):
                    self._maker, work = me, self._pending[0]
                    call, work.call = work.call, None
                    del self._pending[0]
            if work is not None and call is not None:
                call.run()
        except BaseException as raised:
            failure = raised
            if work is None or (goal is not None and not isinstance(raised, DistBackendError)):
                raise
        finally:
            if work is not None:
                self._maker = None
                if self._pending:
                    self._bell.put(True)
                work.end(failure)
        return work is not None

    def _caller(self) -> int:
        me = get_ident()
        if self._maker == me or _signals.in_handler():
            raise error(_signals.REENTERED)
        return me

    def _serve(self) -> None:
        _signals.ctrl_c.ends_this_threads_calls()
        while self._bell.get():
            self.advance()


class _Queued(Work):
    def __init__(self, queue: Queue, call: Call) -> None:
        super().__init__(call.results)
        self.call: Call | None = call  # until it begins
        self._queue = queue

    def complete(self) -> None:
        while not self.done:
            if not self._queue.advance(self):
                self.doze(0.01)
