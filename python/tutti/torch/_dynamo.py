"""Keeps torch.compile out of this package, as it stays out of a backend in C++."""

import inspect
from typing import TypeVar

from torch._C._dynamo import eval_frame

_Class = TypeVar("_Class", bound=type)


def never_compiled(cls: _Class) -> _Class:
    """Marks a class's methods and all they call. `torch.compiler.disable` would import the compiler, and slow each call."""
    skip = eval_frame._FrameAction.SKIP
    for member in vars(cls).values():
        function = member.fget if isinstance(member, property) else member
        if inspect.isfunction(function):
            eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return cls
