"""Lets Ctrl-C end a call that waits.

Python runs signal handlers on the main thread, between its own instructions. While a call waits, the library asks
`interrupted` again and again, which gives them their turn. If one raises, the call is given up.

That cannot help a main thread which waits for a future, as DDP does, since it is then inside PyTorch. So a queue's
thread learns of Ctrl-C from Python's wake-up descriptor, and gives up the call that the future stands for.
"""

import contextlib
import ctypes
import functools
import operator
import os
import signal
import threading
from collections.abc import Callable, Generator

REENTERED = "a signal handler made a call inside another; have it set a flag, and make the call afterwards"

raised: list[BaseException] = []  # by a handler inside the main thread's current call


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def reraise() -> None:
    if _on_main_thread():
        exception = raised[0]
        raised.clear()
        raise exception


def _run_handlers() -> Generator[bool, None, None]:
    """A function would meet a pending handler on entry, before any `try`. A generator resumes inside one."""
    while True:
        try:
            yield bool(raised)
            while True:
                yield bool(raised)
        except GeneratorExit:
            return
        except BaseException as exception:  # noqa: BLE001 (reraise has it raised)
            raised.append(exception)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.handlers = _run_handlers()
        next(self.handlers)
        self.is_interrupted: Callable[[], bool] = self.handlers.__next__ if _on_main_thread() else bool


_thread = _Thread()

# No Python function may lie between the library and the generator.
interrupted = ctypes.CFUNCTYPE(ctypes.c_int)(functools.partial(operator.methodcaller("is_interrupted"), _thread))


def in_handler() -> bool:
    """Reports whether the caller is a signal handler that runs inside a waiting call."""
    return _thread.handlers.gi_running  # type: ignore[attr-defined, no-any-return]


class _CtrlC:
    """Whether Ctrl-C has been pressed, for threads other than the main one."""

    def __init__(self) -> None:
        self._pipe: tuple[int, int] | None = None
        self._pressed = False
        os.register_at_fork(after_in_child=self._leave_to_parent)

    def listen(self) -> None:
        """Takes the wake-up descriptor, unless an event loop has it."""
        if not _on_main_thread():
            return
        self._pipe = self._pipe or os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        taken = signal.set_wakeup_fd(self._pipe[1], warn_on_full_buffer=False)
        if taken not in (-1, self._pipe[1]):
            signal.set_wakeup_fd(taken)

    def forget(self) -> None:
        """Disregards earlier presses, which the program has survived."""
        self._read()
        self._pressed = False

    def ends_this_threads_calls(self) -> None:
        _thread.is_interrupted = self._will_raise

    def _leave_to_parent(self) -> None:
        """Keeps a child's signals from ending its parent's calls."""
        pipe, self._pipe = self._pipe, None
        if pipe and (taken := signal.set_wakeup_fd(-1)) != pipe[1]:
            signal.set_wakeup_fd(taken)

    def _will_raise(self) -> bool:
        self._read()
        return self._pressed and signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if self._pipe and signal.SIGINT in os.read(self._pipe[0], 1 << 16):
                self._pressed = True


ctrl_c = _CtrlC()
