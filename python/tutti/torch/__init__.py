"""Importing this registers the backend "tutti" with torch.distributed. It has no other interface."""

import torch.distributed

__all__: list[str] = []

if torch.distributed.is_available():
    from ._group import ProcessGroupTutti

    torch.distributed.Backend.register_backend("tutti", ProcessGroupTutti, devices=["cpu"])
