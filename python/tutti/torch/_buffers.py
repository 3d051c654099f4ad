"""From tensors to the contiguous bytes that the library takes."""

import ctypes
import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, strided
from torch.nn import Parameter

from ._library import error

_PLAIN = Tensor, Parameter  # any other kind may wrap its values


def lies_ready(tensor: Tensor) -> bool:
    """Reports whether a tensor's memory holds its values in their order. It raises for one that Tutti cannot take."""
    if not tensor.is_cpu:
        raise error(
            f"the tensor is on {tensor.device}, and Tutti serves only the CPU; call .cpu(), or use a group such as "
            'new_group(backend="nccl")'
        )
    if tensor.layout is not strided:
        raise error(
            f"the tensor's layout is {tensor.layout}, and Tutti serves no sparse tensors; call .to_dense(), or use "
            'new_group(backend="gloo")'
        )
    if tensor.is_quantized:
        raise error("the tensor is quantized, and its scale would not travel; call .dequantize() or .int_repr()")
    if type(tensor) in _PLAIN:
        return tensor.is_contiguous() and not tensor.is_conj() and not tensor.is_neg()
    if hasattr(tensor, "device_mesh"):
        raise error("the tensor is a DTensor, which is spread over ranks; call .to_local() or .full_tensor()")
    return False


def _copy(dst: Tensor, src: Tensor) -> None:
    """Copies behind autograd's back, as the library does, on any thread."""
    with torch.inference_mode():
        dst.data.copy_(src)


def blocks(places: Sequence[tuple[int, int]]) -> "ctypes.Array[ctypes.c_size_t]":
    """Returns a list of tutti_block, given addresses and lengths."""
    return (ctypes.c_size_t * (2 * len(places)))(*(word for place in places for word in place))


class Buffers:
    """The memory of one operation. Where tensors do not lie ready, or have another dtype, it is a copy of them."""

    __slots__ = ("_held", "_outputs", "afterwards", "beforehand", "results")

    def __init__(self) -> None:
        self.results: list[Tensor] = []
        self.beforehand: list[
            Callable[[], object]
        ] = []  # to be run once earlier operations, which may write inputs, are done
        self.afterwards: list[Callable[[], object]] = []  # to be run from the last to the first
        self._held: list[Tensor] = []
        self._outputs: list[Tensor] = []  # that the library's next call writes where they lie

    def output(self, tensor: Tensor, dtype: torch.dtype | None = None, *, is_input: bool = False) -> Tensor:
        """Returns memory that is to end up in a tensor."""
        if lies_ready(tensor) and dtype is None:
            self.results.append(tensor)
            self._outputs.append(tensor)
            return self._hold(tensor)
        return self.joined_output([tensor], dtype, is_input=is_input)

    def joined_output(self, tensors: Sequence[Tensor], dtype: torch.dtype | None, *, is_input: bool) -> Tensor:
        """Returns memory that is to end up in some tensors, one after the other."""
        memory, parts = self._stage(tensors, dtype, is_input)
        self.results += tensors
        self.afterwards += [functools.partial(_copy, tensor.data, part) for tensor, part in zip(tensors, parts, strict=True)]
        return memory

    def input(self, tensor: Tensor, dtype: torch.dtype | None = None, in_place: Sequence[int] = ()) -> Tensor:
        """Returns memory with a tensor's values, which meets no output unless it starts at an address in `in_place`."""
        if lies_ready(tensor) and dtype is None and (tensor.data_ptr() in in_place or not self._meets_outputs([tensor])):
            return self._hold(tensor)
        return self.joined_input([tensor], dtype)

    def inputs(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Returns memory with each tensor's values, which meets no output."""
        if all(map(lies_ready, tensors)) and not self._meets_outputs(tensors):
            return [self._hold(tensor) for tensor in tensors]
        return [self.joined_input([tensor], None) for tensor in tensors]

    def joined_input(self, tensors: Sequence[Tensor], dtype: torch.dtype | None) -> Tensor:
        """Returns memory with some tensors' values, one after the other."""
        return self._stage(tensors, dtype, True)[0]

    def prepare(self) -> None:
        for step in self.beforehand:
            step()

    def finish(self) -> None:
        for step in reversed(self.afterwards):
            step()

    def _hold(self, tensor: Tensor) -> Tensor:
        """Returns an alias, which keeps the memory even if the program gives the tensor other `data`."""
        self._held.append(alias := tensor.data)
        return alias

    def _stage(self, tensors: Sequence[Tensor], dtype: torch.dtype | None, fill: bool) -> tuple[Tensor, list[Tensor]]:
        lengths = [tensor.numel() for tensor in tensors]
        memory = torch.empty(sum(lengths), dtype=dtype or tensors[0].dtype, device="cpu")
        parts = [part.view(tensor.shape) for part, tensor in zip(memory.split(lengths), tensors, strict=True)]
        for part, tensor in zip(parts, tensors, strict=True):
            lies_ready(tensor)
            if fill and type(tensor) in _PLAIN:
                self.beforehand.append(functools.partial(_copy, part, tensor.data))
            elif fill:  # a wrapper may wait for a call, which it cannot do inside another
                _copy(part, tensor)
        self._held.append(memory)
        return memory, parts

    def _meets_outputs(self, tensors: Sequence[Tensor]) -> bool:
        """Sweeps over the addresses, with how far the outputs and the inputs so far reach."""
        if not self._outputs:
            return False
        spans = [(t.data_ptr(), t.nbytes, side) for side, those in enumerate((self._outputs, tensors)) for t in those]
        reach = [0, 0]
        for start, length, side in sorted(spans):
            if length and start < reach[1 - side]:
                return True
            reach[side] = max(reach[side], start + length)
        return False
