"""The two functional collectives whose C++ goes past a process group that is written in Python. Compiled graphs use them."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C import _distributed_c10d as c10d

_ops = torch.ops._c10d_functional


def _all_gather_into_tensor_out(group: Any, own: Tensor, _size: int, _name: Any, *, out: Tensor) -> Tensor:
    c10d._register_work(out, group.all_gather_single(out, own))
    return out


def _batch_p2p_ops(
    _group: Any, names: list[str], peers: list[int], tags: list[int], tensors: list[Tensor], group_name: str
) -> list[Tensor]:
    operations = {"isend": _ops.isend, "irecv": _ops.irecv}
    return [operations[name](*rest, group_name) for name, *rest in zip(names, tensors, peers, tags, strict=True)]


@functools.cache
def register() -> torch.library.Library:
    """Gives them kernels for the CPU, which leave other backends' groups to the ones that they had."""
    library = torch.library.Library("_c10d_functional", "IMPL")  # its kernels last as long as it does
    for name, own in ("all_gather_into_tensor_out", _all_gather_into_tensor_out), ("batch_p2p_ops", _batch_p2p_ops):
        if hasattr(_ops, name):
            usual = torch.library.get_kernel(f"_c10d_functional::{name}", "CPU")
            library.impl(name, functools.partial(_choose, own, usual), "CPU", with_keyset=True)
    return library


def _choose(own: Callable[..., Any], usual: Any, keys: Any, *arguments: Any, **named: Any) -> Any:
    group = arguments[-1]
    if isinstance(group, str):
        group = c10d._resolve_process_group(group)  # type: ignore[arg-type]
    if group.name() == "tutti":
        return own(group, *arguments, **named)
    return usual.call_boxed(keys, *arguments, **named)
