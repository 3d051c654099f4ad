"""An allgather over PyTorch's store, from which a group starts."""

import contextlib
import secrets
import time
from collections.abc import Callable
from datetime import timedelta

from torch._C._distributed_c10d import PrefixStore, Store
from torch.distributed import DistStoreError


class Meeting:
    """The ranks of a new group, in the store.

    A store outlives a restart or a second `init_process_group`, and the group then has the same prefix as before. So
    all keys lie under a fresh name. Rank 0 makes it up, and tells each rank in answer to a fresh greeting.
    """

    def __init__(self, store: Store, rank: int, size: int, timeout: timedelta) -> None:
        self.rank, self.size = rank, size
        self.name = secrets.token_hex(8) if rank == 0 else ""
        self.abandoned = False  # another thread may set it
        self._store = PrefixStore("tutti", store)
        self._timeout = timeout.total_seconds()
        self._deadline = time.monotonic() + self._timeout
        self._round = 0
        self._greetings: set[str] = set()  # that rank 0 has answered, stale ones too

    def allgather(self, own: bytes) -> bytes:
        """Returns all ranks' bytes, one after the other."""
        self.name = self.name or self._greet()
        self._round += 1
        result = self._key("all")
        if self.rank != 0:
            self._write(self._key(self.rank), own)
            self._wait(lambda: self._store.check([result]), lambda: 0)
            return self._store.get(result)
        everyone = own + b"".join(self._collect())
        self._write(result, everyone)
        return everyone

    def close(self) -> None:
        """Takes what is left out of the store. Rank 0, which may serve that, waits until all are done with it."""
        self._round += 1
        if self.rank == 0:
            self._collect()
            self._delete(*self._greetings)
        else:
            self._write(self._key(self.rank), b"done")

    def _key(self, whose: int | str, rounds_ago: int = 0) -> str:
        return f"{self.name}/{self._round - rounds_ago}/{whose}"

    def _write(self, key: str, value: bytes) -> None:
        self._store.set(key, value)  # type: ignore[arg-type]

    def _delete(self, *keys: str) -> None:
        with contextlib.suppress(RuntimeError):  # not every store can
            for key in keys:
                self._store.delete_key(key)

    def _greet(self) -> str:
        greeting = secrets.token_hex(8)
        self._store.set(f"greeting/{self.rank}", greeting)
        self._wait(lambda: self._store.check([greeting]), lambda: 0)
        return self._store.get(greeting).decode()

    def _answer(self, rank: int) -> None:
        key = f"greeting/{rank}"
        if self._store.check([key]) and (greeting := self._store.get(key).decode()) not in self._greetings:
            self._store.set(greeting, self.name)
            self._greetings.add(greeting)

    def _collect(self) -> list[bytes]:
        """Returns what the other ranks have written in this round, by which they have read all of the last."""
        missing = list(range(1, self.size))

        def have_written() -> bool:
            missing[:] = [rank for rank in missing if not self._store.check([self._key(rank)])]
            for rank in missing if self._round == 1 else ():
                self._answer(rank)
            return not missing

        self._wait(have_written, lambda: missing[0])
        keys = [self._key(rank) for rank in range(1, self.size)]
        values = [self._store.get(key) for key in keys]
        self._delete(*keys, self._key("all", rounds_ago=1))
        return values

    def _wait(self, ready: Callable[[], bool], awaited: Callable[[], int]) -> None:
        """Polls, since nothing can end the store's own wait early."""
        start = time.monotonic()
        while not ready():
            now = time.monotonic()
            if self.abandoned or now > self._deadline:
                raise DistStoreError(
                    f"tutti: rank {self.rank} has waited {self._timeout:g} s for rank {awaited()} to join a group of "
                    f"{self.size}; all ranks must make the same groups in the same order, within the timeout"
                )
            time.sleep(min(0.0001 + (now - start) / 8, 0.1))
