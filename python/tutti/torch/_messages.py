"""A group's sends and receives. Any thread may make them, also during a collective."""

import ctypes
import threading
import time

from torch import Tensor
from torch.distributed import DistBackendError

from . import _signals
from ._buffers import Buffers
from ._communicator import DESTROYED, Communicator
from ._dynamo import never_compiled
from ._library import Status, check, error
from ._work import Work

_TICK = 0.001  # seconds between looks at messages that nobody waits for


class Messages:
    """A long message moves only while both its ranks are in the library, so a thread looks after those in flight."""

    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self.in_flight: dict[_Message, None] = {}  # an ordered set
        self._lock = threading.RLock()  # keeps the communicator open while a message starts
        self._closed = False
        self._started = threading.Event()
        self._thread: threading.Thread | None = None

    def send(self, tensor: Tensor, peer: int, tag: int) -> Work:
        buffers = Buffers()
        return self._start(_Message(self, buffers, None), buffers.input(tensor), peer, tag)

    def receive(self, tensor: Tensor, peer: int, tag: int) -> Work:
        buffers = Buffers()
        memory = buffers.output(tensor, is_input=True)  # a shorter message leaves the rest as it was
        return self._start(_Message(self, buffers, Status()), memory, peer, tag)

    def close(self) -> None:
        """Lets the sends finish, and takes back the receives."""
        with self._lock:
            self._closed = True
        for message in list(self.in_flight):
            if message.status is None:
                message.complete()
        self.comm.cancel()
        for message in list(self.in_flight):
            message.complete()
        self._started.set()
        if self._thread is not None:
            self._thread.join()

    def _start(self, message: "_Message", memory: Tensor, peer: int, tag: int) -> Work:
        library, common = self.comm.library, (self.comm.handle, memory.data_ptr(), memory.nbytes, peer, tag)
        if _signals.in_handler():
            raise error(_signals.REENTERED)
        for name, number in ("rank", peer), ("tag", tag):
            if ctypes.c_int(number).value != number:  # ctypes would drop the rest in silence
                raise error(f"the {name} is {number}; it must be from 0 to {2**31 - 1}")
        message.buffers.prepare()
        with self._lock:
            if self._closed:
                raise error(DESTROYED)
            try:
                if message.status is None:
                    check(library.tutti_isend(*common, message.request))
                else:
                    check(library.tutti_irecv(*common, message.status, message.request))
            finally:
                if message.request.value:
                    self.in_flight[message] = None
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="tutti messages", daemon=True)
                self._thread.start()
        if not self._started.is_set():
            self._started.set()
        return message

    def _serve(self) -> None:
        while not self._closed:
            self._started.wait()
            time.sleep(_TICK)
            self._started.clear()
            for message in list(self.in_flight):
                message.poll()
            if self.in_flight:
                self._started.set()


@never_compiled
class _Message(Work):
    def __init__(self, messages: Messages, buffers: Buffers, status: Status | None) -> None:
        super().__init__(buffers.results)
        self.request = ctypes.c_void_p()
        self.status = status  # of a receive
        self._messages, self.buffers = messages, buffers
        self._lock = threading.Lock()  # for taking _user
        self._user: object | None = None  # has the request, as a queue's _maker has the communicator

    def complete(self) -> None:
        while not self.done:
            if not self._advance(wait=True):
                self.doze(_TICK)

    def poll(self) -> None:
        self._advance(wait=False)

    def _advance(self, *, wait: bool) -> bool:
        """Reports whether it has ended the message. It leaves that to another thread that is at it."""
        library, me, ends, failure = self._messages.comm.library, object(), False, None
        try:
            with self._lock:
                if self._user is None:
                    self._user = me
            if self._user is me:
                ends = wait or self._test()
            if ends:
                check(library.tutti_request_wait(self.request))
                self.buffers.finish()
        except BaseException as raised:
            failure = raised
            if not ends or not isinstance(raised, DistBackendError):
                raise
        finally:
            if ends:
                self._release(failure)
            elif self._user is me:
                self._user = None
        return ends

    def _test(self) -> bool:
        done = ctypes.c_int()
        check(self._messages.comm.library.tutti_request_test(self.request, done))
        return bool(done)

    def _release(self, failure: BaseException | None) -> None:
        try:
            self._messages.comm.library.tutti_request_free(self.request)
        finally:
            del self._messages.in_flight[self]
            self.end(failure)

    def _source_rank(self) -> int:
        if self.status is None or not self.is_completed():
            raise error("only a receive that is done has a source")
        return int(self.status.source)

    source_rank = _source_rank
