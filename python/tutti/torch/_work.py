"""What an operation returns."""

import threading
import time
from datetime import timedelta

import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from ._dynamo import never_compiled
from ._library import error

_futures = threading.RLock()  # decides whether a work's future is made before its end or after


@never_compiled
class Work(dist.Work):
    """An operation that ends once. A subclass says how a thread that waits for it brings that about."""

    def __init__(self, results: list[Tensor]) -> None:
        super().__init__()
        self.done = False  # set last, after the future's callbacks
        self._results = results
        self._ended = False
        self._error: Exception | None = None
        self._promise: Future[list[Tensor]] | None = None
        self._future: Future[list[Tensor]] | None = None
        self._running = threading.Lock()
        self._running.acquire()

    def complete(self) -> None:
        """Returns once the operation is done."""
        raise NotImplementedError

    def poll(self) -> None:
        """Advances the operation without waiting."""

    def end(self, failure: BaseException | None) -> None:
        if failure is not None:
            self._error = failure if isinstance(failure, Exception) else error(f"the call was given up on {failure!r}")
        with _futures:
            self._ended, promise = True, self._promise
        try:
            if promise is not None:
                promise.set_result(self._results)
        finally:
            self.done = True
            self._running.release()

    def doze(self, seconds: float) -> None:
        """Sleeps, but not beyond the operation's end."""
        if self._running.acquire(timeout=seconds):
            self._running.release()

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout is not None and (seconds := timeout.total_seconds()) > 0:
            deadline = time.monotonic() + seconds
            while not self.is_completed():
                if time.monotonic() > deadline:
                    raise error(f"the wait timed out after {seconds:g} s; the operation is still running")
                self.doze(0.001)
        elif not self.done:
            self.complete()
        self._outcome()
        return True

    def get_future(self) -> Future[list[Tensor]]:
        with _futures:
            if self._future is None:
                # C++ would take what set_exception stores for a value. It sees an error only if a callback raises one.
                self._promise = Future()
                self._future = self._promise.then(lambda _: self._outcome())
                if self._ended:
                    self._promise.set_result(self._results)
        return self._future

    def _outcome(self) -> list[Tensor]:
        if self._error is not None:
            raise self._error
        return self._results

    def is_completed(self) -> bool:
        if not self.done:
            self.poll()
        return self.done

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> Exception | None:
        return self._error

    def result(self) -> list[Tensor]:
        if not self.is_completed():
            raise error("the operation has no result yet; wait for it first")
        return self._outcome()


# What a blocking call returns. It has raised its own error, and its caller has the tensors.
FINISHED = Work([])
FINISHED.end(None)
