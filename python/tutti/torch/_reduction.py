"""From PyTorch's operations and dtypes to the library's."""

import ctypes

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from ._library import Op, OpCode, Type, error

_TYPES = {getattr(torch, member.name.lower()): member for member in Type}
_CODES = {
    "SUM": OpCode.SUM,
    "AVG": OpCode.SUM,
    "PRODUCT": OpCode.PROD,
    "MIN": OpCode.MIN,
    "MAX": OpCode.MAX,
    "BAND": OpCode.BAND,
    "BOR": OpCode.BOR,
    "BXOR": OpCode.BXOR,
}
_CODES_FOR_BOOL = {
    "SUM": OpCode.LOR,
    "PRODUCT": OpCode.LAND,
    "MIN": OpCode.LAND,
    "MAX": OpCode.LOR,
    "BAND": OpCode.LAND,
    "BOR": OpCode.LOR,
    "BXOR": OpCode.LXOR,
}

_SHORT_INTEGERS = torch.int8, torch.int16, torch.int32, torch.uint8, torch.uint16, torch.uint32


class Reduction:
    """How so many ranks apply an operation to a dtype."""

    def __init__(self, name: str, dtype: torch.dtype, ranks: int) -> None:
        self.widened = _widened(name, dtype, ranks)  # the dtype to compute in, if it is another
        self.averages = name == "AVG"
        self._ranks = ranks
        code = (_CODES_FOR_BOOL if dtype is torch.bool else _CODES).get(name)
        kind = _TYPES.get(self.widened or dtype)
        is_exact = not dtype.is_floating_point and not dtype.is_complex
        if (
            code is None
            or kind is None
            or (name.startswith("B") and not is_exact)
            or (name in ("MIN", "MAX") and dtype.is_complex)
            or (self.averages and dtype is torch.uint64)  # which PyTorch cannot divide
        ):
            raise error(f"there is no ReduceOp.{name} for {dtype}; use another operation, or convert the tensor")
        self._rounding = "trunc" if is_exact else None
        self._op = Op(code, kind)
        self.op = ctypes.c_void_p(ctypes.addressof(self._op))

    def divide(self, total: Tensor) -> None:
        with torch.inference_mode():
            if total.is_complex():  # whose own division rounds more than once
                torch.view_as_real(total.data).div_(self._ranks)
            else:
                total.data.div_(self._ranks, rounding_mode=self._rounding)


def _widened(name: str, dtype: torch.dtype, ranks: int) -> torch.dtype | None:
    """Short floats are rounded once, at the end. On two ranks the library's own types do that. An average of
    short integers fits their dtype even if their sum does not.
    """
    if name == "AVG" and dtype in _SHORT_INTEGERS:
        return torch.int64
    if dtype is torch.complex32:
        return torch.complex64
    if not dtype.is_floating_point or dtype.itemsize > 2:
        return None
    rounds_again = ranks > 2 and name not in ("MIN", "MAX")
    may_overflow = name == "AVG" and dtype is torch.float16
    return torch.float32 if dtype.itemsize == 1 or rounds_again or may_overflow else None


_known: dict[tuple[int, torch.dtype, int], Reduction] = {}


def reduction_for(op: ReduceOp, dtype: torch.dtype, ranks: int) -> Reduction:
    """The result lasts for good. An operation's hash is its number, and far quicker to get than its name."""
    key = hash(op), dtype, ranks
    return _known.get(key) or _known.setdefault(key, Reduction(op.op.name, dtype, ranks))  # type: ignore[attr-defined]
