"""Tutti runs collective operations among the processes of a job. `tutti.torch` is its backend for PyTorch."""

import importlib


def _register_with_torch() -> None:
    """Runs at the end of `import torch` where the wheel is installed, which may be inside `import tutti.torch`."""
    importlib.import_module("tutti.torch")
