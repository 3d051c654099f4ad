"""Each way of training in parallel ends with the parameters that it has over Gloo."""

import pytest
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import checkpoint
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

from ranks import run, same


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(32, 300), nn.Tanh(), nn.Linear(300, 32))


def train(model, seed, backward=None):
    optimizer, before = torch.optim.SGD(model.parameters(), 0.1), parameters(model)
    torch.manual_seed(seed)
    for batch in torch.randn(4, 8, 32):
        optimizer.zero_grad()
        if backward:
            backward(batch)
        else:
            nn.functional.mse_loss(model(batch), batch).backward()
        optimizer.step()
    after = parameters(model)
    assert not any(map(torch.equal, before, after))
    return after


def parameters(model):
    return [(p.full_tensor() if isinstance(p, DTensor) else p).detach().clone() for p in model.parameters()]


def data_parallel(rank):
    return train(DistributedDataParallel(network(), bucket_cap_mb=0.01, find_unused_parameters=True), rank)


def fully_sharded(rank):
    model, mesh = network(), init_device_mesh("cpu", (dist.get_world_size(),))
    for module in model[0], model[2], model:
        fully_shard(module, mesh=mesh)
    return train(model, rank)


def tensor_parallel_and_sharded(rank):
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
    model = parallelize_module(network(), mesh["tensor"], {"0": ColwiseParallel(), "2": RowwiseParallel()})
    return train(fully_shard(model, mesh=mesh["data"]), rank // 2)


def pipelined(rank):
    part = network()[2:] if rank else network()[:2]
    schedule = Schedule1F1B(PipelineStage(part, rank, 2, torch.device("cpu")), 4, nn.functional.mse_loss)
    return train(part, 0, lambda batch: schedule.step(target=batch) if rank else schedule.step(batch))


@pytest.mark.parametrize(
    ("way", "size"), [(data_parallel, 3), (fully_sharded, 3), (tensor_parallel_and_sharded, 4), (pipelined, 2)]
)
def test_parameters_are_gloos(way, size):
    torch.testing.assert_close(run(way, size), run(way, size, backend="gloo"))


def test_a_sharded_checkpoint_is_saved_in_the_background(tmp_path):
    def main(rank):
        model = fully_shard(network(), mesh=init_device_mesh("cpu", (2,)))
        saved = parameters(model)
        checkpoint.async_save(model.state_dict(), checkpoint_id=tmp_path).result()
        train(model, rank)
        checkpoint.load(model.state_dict(), checkpoint_id=tmp_path)
        same(parameters(model), saved)

    run(main)


def test_a_compiled_model_keeps_its_buffers_in_step():
    def main(rank):
        model = DistributedDataParallel(network().append(nn.BatchNorm1d(32)))
        return train(torch.compile(model, backend="eager"), rank)

    same(*run(main))
