"""Times Tutti beside Gloo, in turns within one job. Start it with torchrun; arguments name the workloads to keep."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import torch
import torch.distributed as dist
from torch import Tensor, nn

import tutti.torch  # noqa: F401

ROUNDS, STEPS = 7, 20

Step = Callable[[], Tensor]


def allreduce(size: int, group: dist.ProcessGroup) -> Step:
    """Writes a tensor of so many bytes, and sums it."""
    tensor = torch.empty(size // 4)

    def step() -> Tensor:
        dist.all_reduce(tensor.fill_(1), group=group)
        return tensor

    return step


def decode(group: dist.ProcessGroup) -> Step:
    """Takes a token through 12 blocks of width 512, each of whose 2048 hidden units lies on one rank."""
    torch.manual_seed(group.rank())
    hidden = 2048 // group.size()
    blocks = [nn.Sequential(nn.Linear(512, hidden, False), nn.ReLU(), nn.Linear(hidden, 512, False)) for _ in range(12)]

    @torch.inference_mode()
    def step() -> Tensor:
        token = torch.ones(1, 512)
        for block in blocks:
            dist.all_reduce(share := block(token), group=group)
            token += share
        return token

    return step


def train(group: dist.ProcessGroup) -> Step:
    """Makes a step of DDP, with 1.9 million parameters and 32 samples on each rank."""
    torch.manual_seed(group.rank())
    layers = nn.Linear(784, 1024), nn.ReLU(), nn.Linear(1024, 1024), nn.ReLU(), nn.Linear(1024, 10)
    model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers), process_group=group)
    optimizer, samples = torch.optim.SGD(model.parameters(), lr=0.01), torch.randn(32, 784)

    def step() -> Tensor:
        optimizer.zero_grad()
        loss: Tensor = model(samples).square().mean()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def workloads() -> Iterator[tuple[str, Callable[[dist.ProcessGroup], Step]]]:
    for size in 8, 1 << 10, 1 << 14, 1 << 17, 1 << 20, 1 << 22, 1 << 24:
        yield f"allreduce {size} B", partial(allreduce, size)
    yield "decode", decode
    yield "train", train


def microseconds(step: Step) -> float:
    dist.barrier()
    step()
    start = time.perf_counter()
    for _ in range(STEPS):
        step()
    return (time.perf_counter() - start) * 1e6 / STEPS


def main() -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo")
    groups = [dist.new_group(backend=backend) for backend in ("gloo", "tutti")]
    for name, workload in workloads():
        if sys.argv[1:] and name.split()[0] not in sys.argv:
            continue
        steps = [workload(group) for group in groups]
        rounds = [[microseconds(step) for step in steps] for _ in range(ROUNDS)]
        torch.testing.assert_close(steps[1](), steps[0](), rtol=1e-3, atol=1e-5)
        gloo, ours = map(statistics.median, zip(*rounds, strict=True))
        if dist.get_rank() == 0:
            print(f"{name:22}Gloo {gloo:8.0f} us    Tutti {ours:8.0f} us    {gloo / ours:5.2f}x", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
