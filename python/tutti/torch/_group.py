"""The process group: PyTorch's methods, in all their forms."""

import atexit
import contextlib
import functools
import inspect
import itertools
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch._C import _distributed_c10d as c10d
from torch.autograd import profiler

from . import _functional, _signals
from ._buffers import lies_ready
from ._collectives import Call
from ._communicator import Communicator
from ._dynamo import never_compiled
from ._library import ANY, error
from ._messages import Messages
from ._queue import Queue
from ._reduction import reduction_for
from ._work import FINISHED, Work

Tensors = Sequence[Tensor]

_FIELDS = {"op": "reduceOp", "root": "rootRank", "timeout": "timeout"}  # of options, by their names as parameters
_UNSET = timedelta(0)  # or less


def _collective(title: str, options: type, *short_form: str) -> Callable[[Callable[..., None]], Callable[..., Work]]:
    """Makes a method of a function that fills in a Call. The method takes options last, or else the short form's fields."""

    def decorate(describe: Callable[..., None]) -> Callable[..., Work]:
        operands = list(inspect.signature(describe).parameters)[2:-1]

        def with_options(arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
            given = dict(zip([*operands, *short_form, "timeout"], arguments, strict=False)) | named
            values = [given.pop(name) for name in operands]
            opts = given.pop("opts", None) or options()
            for name, value in given.items():
                if value is not None:
                    setattr(opts, _FIELDS[name], value)
            return (*values, opts)

        @functools.wraps(describe)
        def method(self: "ProcessGroupTutti", *arguments: Any, **named: Any) -> Work:
            if named or not arguments or type(arguments[-1]) is not options:
                arguments = with_options(arguments, named)
            opts, call = arguments[-1], Call(self._comm)
            describe(self, call, *arguments)
            if opts.timeout > _UNSET:
                call.timeout = opts.timeout
            if profiler._is_profiler_enabled:
                return _profiled(title, lambda: self._queue.start(call), blocks=not opts.asyncOp)
            if opts.asyncOp:
                return self._queue.start(call)
            self._queue.run(call)
            return FINISHED

        return method

    return decorate


def _profiled(title: str, start: Callable[[], Work], *, blocks: bool = False) -> Work:
    """Shows an operation in PyTorch's profiler, from its start to its end."""
    with profiler.record_function(f"tutti:{title}") as event:
        work = start()
        if blocks:
            work.wait()
        else:
            event._call_end_callbacks_on_future(work.get_future())
    return work


def _only(tensors: Tensor | Tensors) -> Tensor:
    """PyTorch wraps an operand in a list, which once had an entry for each GPU of a rank."""
    if type(tensors) is not list and isinstance(tensors, Tensor):  # which is slow to say no
        return tensors
    if len(tensors) != 1:
        raise error(f"the call got a list of {len(tensors)} tensors; give it one, or use a coalesced form")
    return tensors[0]


def _only_list(lists: Any) -> Tensors:
    if not lists or isinstance(lists[0], Tensor):
        return list(lists)
    if len(lists) != 1:
        raise error(f"the call got {len(lists)} lists of tensors; give it one, or use a coalesced form")
    return list(lists[0])


def _pairs(outputs: Sequence[Any], inputs: Tensors) -> list[tuple[Any, Tensor]]:
    if len(outputs) != len(inputs):
        raise error(f"a coalesced call got {len(outputs)} outputs for {len(inputs)} inputs; give one for each")
    return list(zip(outputs, inputs, strict=True))


def _is_reentered() -> bool:
    """Reports whether a signal handler or a future's callback runs, inside one of this package's operations."""
    others = (frame for frame, _ in traceback.walk_stack(None) if frame.f_globals is not globals())
    return any(frame.f_globals.get("__package__") == __package__ for frame in others)


@never_compiled
class ProcessGroupTutti(dist.ProcessGroup):
    """What `init_process_group` and `new_group` make for the backend "tutti"."""

    def __init__(self, store: c10d.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)  # type: ignore[call-arg, arg-type]
        self._store, self._name, self._description = store, "", ""
        self._comm = Communicator(store, rank, size, timeout)
        self._queue, self._messages = Queue(self._comm.share), Messages(self._comm)
        _signals.ctrl_c.listen()
        _functional.register()
        atexit.register(self._at_exit)

    # ---- Collectives ----

    @_collective("barrier", c10d.BarrierOptions)
    def barrier(self, call: Call, opts: Any) -> None:
        call.barrier()

    @_collective("broadcast", c10d.BroadcastOptions, "root")
    def broadcast(self, call: Call, tensors: Tensors, opts: Any) -> None:
        call.broadcast(_only(tensors), opts.rootRank)

    def allreduce(self, *arguments: Any, **named: Any) -> Work:
        """Inference makes a short, blocking one after every layer, and a Call would take a third of its time."""
        if len(arguments) == 2 and not profiler._is_profiler_enabled:
            tensors, opts = arguments
            if type(opts) is c10d.AllreduceOptions and not opts.asyncOp and opts.timeout <= _UNSET:
                comm, tensor = self._comm, _only(tensors)
                reduction = reduction_for(opts.reduceOp, tensor.dtype, comm.size)
                if lies_ready(tensor) and reduction.widened is None and not reduction.averages:
                    function, address = comm.library.tutti_allreduce, tensor.data_ptr()
                    if self._queue.run_if_idle(function, comm.handle, address, address, tensor.numel(), reduction.op):
                        return FINISHED
        return self._allreduce(*arguments, **named)

    @_collective("all_reduce", c10d.AllreduceOptions, "op")
    def _allreduce(self, call: Call, tensors: Tensors, opts: Any) -> None:
        call.allreduce((_only(tensors),), opts.reduceOp)

    @_collective("all_reduce", c10d.AllreduceCoalescedOptions, "op")
    def allreduce_coalesced(self, call: Call, tensors: Tensors, opts: Any) -> None:
        for _, alike in itertools.groupby(tensors, lambda tensor: tensor.dtype):
            call.allreduce(list(alike), opts.reduceOp)

    @_collective("reduce", c10d.ReduceOptions, "root", "op")
    def reduce(self, call: Call, tensors: Tensors, opts: Any) -> None:
        call.reduce(_only(tensors), opts.reduceOp, opts.rootRank)

    @_collective("reduce_scatter", c10d.ReduceScatterOptions, "op")
    def reduce_scatter(self, call: Call, output_tensors: Tensors, input_tensors: Any, opts: Any) -> None:
        call.reduce_scatter(_only(output_tensors), _only_list(input_tensors), opts.reduceOp)

    @_collective("reduce_scatter", c10d.ReduceScatterOptions, "op")
    def reduce_scatter_single(self, call: Call, output: Tensor, input: Tensor, opts: Any) -> None:
        call.reduce_scatter_single(output, input, opts.reduceOp)

    @_collective("reduce_scatter", c10d.ReduceScatterOptions, "op")
    def reduce_scatter_single_coalesced(self, call: Call, outputs: Tensors, inputs: Tensors, opts: Any) -> None:
        for output, whole in _pairs(outputs, inputs):
            call.reduce_scatter_single(output, whole, opts.reduceOp)

    @_collective("all_gather", c10d.AllgatherOptions)
    def allgather(self, call: Call, output_tensors: Any, input_tensors: Tensors, opts: Any) -> None:
        call.allgather(_only_list(output_tensors), _only(input_tensors))

    @_collective("all_gather", c10d.AllgatherOptions)
    def allgather_coalesced(self, call: Call, output_lists: Sequence[Tensors], input_list: Tensors, opts: Any) -> None:
        rows = [_pairs(its, input_list) for its in output_lists]  # one for each rank
        for i, own in enumerate(input_list):
            call.allgather([row[i][0] for row in rows], own)

    @_collective("all_gather", c10d.AllgatherOptions)
    def all_gather_single(self, call: Call, output: Tensor, input: Tensor, opts: Any) -> None:
        call.allgather_single(output, input)

    @_collective("all_gather", c10d.AllgatherOptions)
    def all_gather_single_coalesced(self, call: Call, outputs: Tensors, inputs: Tensors, opts: Any) -> None:
        for whole, own in _pairs(outputs, inputs):
            call.allgather_single(whole, own)

    @_collective("gather", c10d.GatherOptions, "root")
    def gather(self, call: Call, output_tensors: Any, input_tensors: Tensors, opts: Any) -> None:
        call.gather(_only_list(output_tensors), _only(input_tensors), opts.rootRank)

    @_collective("scatter", c10d.ScatterOptions, "root")
    def scatter(self, call: Call, output_tensors: Tensors, input_tensors: Any, opts: Any) -> None:
        call.scatter(_only(output_tensors), _only_list(input_tensors), opts.rootRank)

    @_collective("all_to_all", c10d.AllToAllOptions)
    def alltoall(self, call: Call, output_tensors: Tensors, input_tensors: Tensors, opts: Any) -> None:
        call.alltoall(output_tensors, input_tensors)

    @_collective("all_to_all", c10d.AllToAllOptions)
    def all_to_all_single(
        self,
        call: Call,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        opts: Any,
    ) -> None:
        call.alltoall_single(output, input, output_split_sizes, input_split_sizes)

    # PyTorch's older names.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    def monitored_barrier(self, timeout: timedelta | None = None, wait_all_ranks: bool = False) -> None:
        """Every call that times out names a rank that it waited for. To a barrier, a timeout of 0 would mean none."""
        self.barrier(timeout=None if timeout is None else max(timeout, timedelta(milliseconds=1))).wait()

    # ---- Messages ----

    def send(self, tensors: Tensors, dstRank: int, tag: int) -> Work:
        start = functools.partial(self._messages.send, _only(tensors), dstRank, tag)
        return _profiled("send", start) if profiler._is_profiler_enabled else start()

    def recv(self, tensors: Tensors, srcRank: int, tag: int) -> Work:
        start = functools.partial(self._messages.receive, _only(tensors), srcRank, tag)
        return _profiled("recv", start) if profiler._is_profiler_enabled else start()

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self.recv(tensors, ANY, tag)

    # ---- The group's life ----

    def set_timeout(self, timeout: timedelta) -> None:
        self._comm.set_timeout(timeout)

    def abort(self) -> None:
        self._comm.cancel()
        self.shutdown()

    def shutdown(self) -> None:
        """Lets what has been started finish, unless an exception is on its way, and leaves the group."""
        if not self._comm.handle or os.getpid() != self._queue.process:
            return
        is_reentered = _is_reentered()
        if is_reentered or sys.exc_info()[0] is not None:
            self._comm.cancel()
        if is_reentered:  # the rest has to wait for the exit
            return
        self._queue.close(Call(self._comm))
        self._messages.close()
        atexit.unregister(self._at_exit)
        try:
            self._comm.free()
        except dist.DistBackendError:
            with contextlib.suppress(ValueError):  # the error cuts PyTorch short before it has forgotten the group
                dist.destroy_process_group(self)
            raise

    def _at_exit(self) -> None:
        if hasattr(sys, "last_value"):  # the exception that has ended the program
            self._comm.cancel()
        self.shutdown()

    # ---- What PyTorch would ask of a backend in C++ ----

    def getBackendName(self) -> str:
        return "tutti"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> c10d.Store:
        return self._store

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device("cpu")]

    def _get_backend(self, device: torch.device) -> Any:
        return self if device.type == "cpu" else super()._get_backend(device)
