"""What the backend needs of tutti.h. A call through ctypes releases the GIL."""

import ctypes
import functools
from ctypes import POINTER, c_double, c_int, c_size_t, c_void_p
from enum import IntEnum
from pathlib import Path

from torch.distributed import DistBackendError

from . import _signals

ANY = -(2**31)

Type = IntEnum(
    "Type",
    "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 BFLOAT16 FLOAT32 FLOAT64 COMPLEX64 COMPLEX128",
)
OpCode = IntEnum("OpCode", "SUM PROD MIN MAX LAND LOR LXOR BAND BOR BXOR")

AllgatherFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_size_t)


class Host(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("rank", c_int),
        ("size", c_int),
        ("context", c_void_p),
        ("allgather", AllgatherFunction),
        ("progress_and_messages", c_void_p * 5),
        ("interrupted", type(_signals.interrupted)),
    )


class Op(ctypes.Structure):
    _fields_ = (("code", c_int), ("type", c_int), ("rest", c_size_t * 9))


class Status(ctypes.Structure):
    _fields_ = (("source", c_int), ("tag", c_int), ("bytes", c_size_t))


_PARAMETERS = {
    "init": (POINTER(Host), POINTER(c_void_p)),
    "comm_create": (c_void_p, POINTER(c_int), c_int, AllgatherFunction, c_void_p, POINTER(c_void_p)),
    "comm_free": (c_void_p,),
    "comm_cancel": (c_void_p,),
    "comm_set_timeout": (c_void_p, c_double),
    "barrier": (c_void_p,),
    "bcast": (c_void_p, c_void_p, c_size_t, c_int),
    "reduce": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_int),
    "allreduce": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
    "reduce_scatter": (c_void_p, c_void_p, c_void_p, c_size_t, c_void_p),
    "reduce_scatterv": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "allgather": (c_void_p, c_void_p, c_void_p, c_size_t),
    "gatherv": (c_void_p, c_void_p, c_void_p, c_size_t, c_int),
    "scatterv": (c_void_p, c_void_p, c_size_t, c_void_p, c_int),
    "allgatherv": (c_void_p, c_void_p, c_void_p, c_size_t),
    "alltoallv": (c_void_p, c_void_p, c_void_p),
    "isend": (c_void_p, c_void_p, c_size_t, c_int, c_int, POINTER(c_void_p)),
    "irecv": (c_void_p, c_void_p, c_size_t, c_int, c_int, POINTER(Status), POINTER(c_void_p)),
    "request_test": (c_void_p, POINTER(c_int)),
    "request_wait": (c_void_p,),
    "request_free": (c_void_p,),
}


@functools.cache
def library() -> ctypes.CDLL:
    """Loads libtutti at first use, so that a program which never makes a group pays nothing."""
    try:
        loaded = ctypes.CDLL(str(Path(__file__).parent.parent / "lib" / "libtutti.so.0"))
    except OSError as failure:
        raise error(f"{failure}; install a wheel for this system, or run make and use PYTHONPATH=build/python") from None
    for name, parameters in _PARAMETERS.items():
        getattr(loaded, f"tutti_{name}").argtypes = parameters
    loaded.tutti_error.restype = ctypes.c_char_p
    return loaded


def error(text: str) -> DistBackendError:
    return DistBackendError(f"tutti: {text}")


def check(code: int) -> None:
    """Raises what a signal handler raised during the thread's last call, or else that call's error."""
    if _signals.raised:
        _signals.reraise()
    if code:
        raise DistBackendError(library().tutti_error().decode(errors="replace"))
