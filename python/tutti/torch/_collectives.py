"""Each of PyTorch's collectives as calls to the library."""

import ctypes
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from datetime import timedelta

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from ._buffers import Buffers, blocks
from ._communicator import Communicator
from ._library import check, error
from ._reduction import Reduction, reduction_for


class Call(Buffers):
    """One operation of a group's. Its methods check tensors and add steps, and `run` makes those."""

    __slots__ = ("_comm", "_steps", "timeout")

    def __init__(self, comm: Communicator) -> None:
        super().__init__()
        self._comm = comm
        self._steps: list[tuple[Callable[..., int], tuple[object, ...]]] = []
        self.timeout: timedelta | None = None  # in place of the group's

    def run(self) -> None:
        comm = self._comm
        if self.timeout is not None:
            usual, own, self.timeout = comm.timeout, self.timeout, None
            try:
                comm.set_timeout(own)
                return self.run()
            finally:
                comm.set_timeout(usual)
        self.prepare()
        for function, arguments in self._steps:
            check(function(comm.handle, *arguments))
        self.finish()
        return None

    def _add(self, function: Callable[..., int], *arguments: object) -> None:
        self._steps.append((function, arguments))
        self._outputs.clear()

    def barrier(self) -> None:
        self._add(self._comm.library.tutti_barrier)

    def broadcast(self, tensor: Tensor, root: int) -> None:
        memory = self._unchanged(tensor) if self._is_root(root) else self.output(tensor)
        self._add(self._comm.library.tutti_bcast, memory.data_ptr(), memory.nbytes, root)

    def allreduce(self, tensors: Sequence[Tensor], op: ReduceOp) -> None:
        """The tensors have one dtype."""
        reduction = reduction_for(op, tensors[0].dtype, self._comm.size)
        if len(tensors) == 1:
            memory = self.output(tensors[0], reduction.widened, is_input=True)
        else:
            memory = self.joined_output(tensors, reduction.widened, is_input=True)
        address = memory.data_ptr()
        self._add(self._comm.library.tutti_allreduce, address, address, memory.numel(), reduction.op)
        self._average(memory, reduction)

    def reduce(self, tensor: Tensor, op: ReduceOp, root: int) -> None:
        reduction = reduction_for(op, tensor.dtype, self._comm.size)
        if self._is_root(root):
            memory = self.output(tensor, reduction.widened, is_input=True)
            self._average(memory, reduction)
        else:
            memory = self._unchanged(tensor, reduction.widened)
        address = memory.data_ptr()
        self._add(self._comm.library.tutti_reduce, address, address, memory.numel(), reduction.op, root)

    def reduce_scatter(self, output: Tensor, inputs: Sequence[Tensor], op: ReduceOp) -> None:
        self._check_list("reduce_scatter", inputs, output)
        reduction = reduction_for(op, output.dtype, self._comm.size)
        dst, src = self.output(output, reduction.widened), self.joined_input(inputs, reduction.widened)
        counts = (ctypes.c_size_t * len(inputs))(*(tensor.numel() for tensor in inputs))
        self._add(self._comm.library.tutti_reduce_scatterv, dst.data_ptr(), src.data_ptr(), counts, reduction.op)
        self._average(dst, reduction)

    def reduce_scatter_single(self, output: Tensor, whole: Tensor, op: ReduceOp) -> None:
        self._check_whole("reduce_scatter", whole, output)
        reduction = reduction_for(op, output.dtype, self._comm.size)
        dst = self.output(output, reduction.widened)
        src = self.input(whole, reduction.widened, (dst.data_ptr(), dst.data_ptr() - self._comm.rank * dst.nbytes))
        self._add(self._comm.library.tutti_reduce_scatter, dst.data_ptr(), src.data_ptr(), dst.numel(), reduction.op)
        self._average(dst, reduction)

    def allgather(self, outputs: Sequence[Tensor], own: Tensor) -> None:
        self._check_list("all_gather", outputs, own)
        dst = _places([self.output(tensor) for tensor in outputs])
        src = self.input(own)
        self._add(self._comm.library.tutti_allgatherv, blocks(dst), src.data_ptr(), src.nbytes)

    def allgather_single(self, whole: Tensor, own: Tensor) -> None:
        self._check_whole("all_gather", whole, own)
        dst = self.output(whole).data_ptr()
        src = self.input(own, None, (dst + self._comm.rank * own.nbytes,))
        self._add(self._comm.library.tutti_allgather, dst, src.data_ptr(), src.nbytes)

    def gather(self, outputs: Sequence[Tensor], own: Tensor, root: int) -> None:
        dst = None
        if self._is_root(root):
            self._check_list("gather", outputs, own)
            dst = blocks(_places([self.output(tensor) for tensor in outputs]))
        src = self.input(own)
        self._add(self._comm.library.tutti_gatherv, dst, src.data_ptr(), src.nbytes, root)

    def scatter(self, own: Tensor, inputs: Sequence[Tensor], root: int) -> None:
        dst, src = self.output(own), None
        if self._is_root(root):
            self._check_list("scatter", inputs, own)
            src = blocks(_places(self.inputs(inputs)))
        self._add(self._comm.library.tutti_scatterv, dst.data_ptr(), dst.nbytes, src, root)

    def alltoall(self, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
        self._check_count("all_to_all", outputs)
        self._check_list("all_to_all", inputs, outputs[self._comm.rank])
        _check_dtypes("all_to_all", outputs, inputs[0])
        dst = _places([self.output(tensor) for tensor in outputs])
        self._add(self._comm.library.tutti_alltoallv, blocks(dst), blocks(_places(self.inputs(inputs))))

    def alltoall_single(self, output: Tensor, whole: Tensor, received: Sequence[int], sent: Sequence[int]) -> None:
        """Always the form with lists, since a rank that gives no splits may have peers that do."""
        _check_dtypes("all_to_all_single", [output], whole)
        dst = self._split(self.output(output), output, received)
        src = self._split(self.input(whole), whole, sent)
        self._add(self._comm.library.tutti_alltoallv, blocks(dst), blocks(src))

    def _split(self, memory: Tensor, tensor: Tensor, rows: Sequence[int]) -> list[tuple[int, int]]:
        ranks, height = self._comm.size, len(tensor) if tensor.dim() else 1
        splits = rows or [height // ranks] * ranks
        if len(splits) != ranks or sum(splits) != height or min(splits) < 0:
            how = f"as {list(rows)}" if rows else "equally"
            raise error(f"all_to_all_single cannot split {height} rows {how} among {ranks} ranks; give splits that add up")
        row = math.prod(tensor.shape[1:]) * tensor.itemsize
        lengths = [count * row for count in splits]
        return list(zip(itertools.accumulate(lengths, initial=memory.data_ptr()), lengths, strict=False))

    def _unchanged(self, tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """Returns memory with the values of a tensor that is the call's result as it stands."""
        self.results.append(tensor)
        return self.input(tensor, dtype)

    def _average(self, memory: Tensor, reduction: Reduction) -> None:
        if reduction.averages:
            self.afterwards.append(functools.partial(reduction.divide, memory))

    def _is_root(self, root: int) -> bool:
        if not 0 <= root < self._comm.size:
            raise error(f"the root is {root}, but the group's ranks are 0 to {self._comm.size - 1}")
        return root == self._comm.rank

    def _check_count(self, name: str, tensors: Sequence[Tensor]) -> None:
        if len(tensors) != self._comm.size:
            raise error(f"{name} needs a list with a tensor for each of {self._comm.size} ranks, but got {len(tensors)}")

    def _check_list(self, name: str, tensors: Sequence[Tensor], own: Tensor) -> None:
        self._check_count(name, tensors)
        _check_dtypes(name, tensors, own)
        if (listed := tensors[self._comm.rank].numel()) != own.numel():
            raise error(f"{name} got {own.numel()} elements for this rank, but the list has {listed}; they must be equal")

    def _check_whole(self, name: str, whole: Tensor, part: Tensor) -> None:
        _check_dtypes(name, [whole], part)
        if whole.numel() != self._comm.size * part.numel():
            raise error(
                f"{name} got tensors of {part.numel()} and {whole.numel()} elements; "
                f"the longer must have {self._comm.size} times as many, a part for each rank"
            )


def _check_dtypes(name: str, tensors: Sequence[Tensor], like: Tensor) -> None:
    for tensor in tensors:
        if tensor.dtype is not like.dtype:
            raise error(f"{name} got tensors of {like.dtype} and {tensor.dtype}; all must have the same dtype")


def _places(tensors: Sequence[Tensor]) -> list[tuple[int, int]]:
    return [(tensor.data_ptr(), tensor.nbytes) for tensor in tensors]
