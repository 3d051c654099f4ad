"""How groups start and end."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from torch.utils.data import DataLoader

from ranks import FORK, run

BUILD = Path(__file__).resolve().parents[2] / "build"


def total(group=None):
    dist.all_reduce(x := torch.tensor([10 ** dist.get_rank()]), group=group)
    return x.item()


@pytest.mark.parametrize("backend", ["tutti", "gloo"])
def test_subgroups(backend):
    def main(rank):
        for ranks in [0, 2], [1, 2], [0, 1, 2], [0, 1], [1]:
            group = dist.new_group(ranks, backend="tutti", group_desc="some")
            if rank in ranks:
                assert (group.name(), group.group_desc, dist.get_backend(group)) == ("tutti", "some", "tutti")
                assert total(group) == sum(10**r for r in ranks)
        if rank != 1:
            group = dist.new_group([2, 0], backend="tutti", use_local_synchronization=True, sort_ranks=False)
            dist.all_gather_object(order := [None] * 2, rank, group=group)
            assert order == [2, 0]
            dist.destroy_process_group(group)
        assert total() == 111

    run(main, 3, backend=backend, nodes=2)


def test_a_backend_for_each_device_is_accepted():
    assert run(lambda _: total(), backend="cpu:tutti,cuda:nccl") == [11, 11]


def test_a_second_init_on_the_same_store_leaks_nothing(tmp_path):
    def main(rank):
        store, held = dist.FileStore(str(tmp_path / "store")), []
        for _ in range(4):
            dist.destroy_process_group()
            dist.init_process_group("tutti", store=store, rank=rank, world_size=2)
            assert total() == 11
            held.append((len(os.listdir("/proc/self/fd")), Path("/proc/self/maps").read_text().count("memfd")))
            dist.barrier()
        assert held[1] == held[-1]
        assert [key.split("tutti/")[1] for key in store.list_keys() if "tutti/" in key] == ["greeting/1"]

    run(main)


def test_forked_workers_load_data():
    def main(rank):
        for batch in DataLoader(torch.arange(8), 2, num_workers=2, multiprocessing_context="fork"):
            dist.all_reduce(summed := batch.clone(), async_op=True).wait()
            assert summed.equal(2 * batch)

    run(main)


def test_ps_shows_who_waits_and_the_profile_has_the_calls(tmp_path, monkeypatch):
    monkeypatch.setenv("TUTTI_PROFILE", str(tmp_path / "profile.json"))
    waiter = FORK.Value("i")

    def tutti(*arguments):
        return subprocess.check_output([BUILD / "bin/tutti", *arguments], text=True)

    def main(rank):
        if rank == 0:
            waiter.value = os.getpid()
        while rank == 1 and not any(
            str(waiter.value) in line.split() and "for rank 1 in call 1 on world, allreduce" in line
            for line in tutti("ps").splitlines()
        ):
            time.sleep(0.01)
        total()

    run(main)
    assert "allreduce" in json.dumps(json.loads(tutti("profile", tmp_path / "profile.json", "--format", "json")))


def python(script, tmp_path, *launcher):
    path = tmp_path / "script.py"
    path.write_text("import os, torch, torch.distributed as dist, tutti.torch\n" + textwrap.dedent(script))
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    return sorted(
        subprocess.check_output([sys.executable, *launcher, path], env=environment, text=True, timeout=200).split()
    )


def test_torchrun_restarts_a_job_whose_rank_died(tmp_path):
    script = """
        dist.init_process_group("tutti")
        attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
        if attempt == "0" and dist.get_rank() == 1:
            os._exit(1)
        dist.all_reduce(x := torch.ones(1))
        os.write(1, f"{attempt}:{x.item()} ".encode())
        dist.all_reduce(x, async_op=True)  # and it neither waits nor destroys the group
    """
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--max-restarts=1"
    assert python(script, tmp_path, *torchrun) == ["1:2.0", "1:2.0"]


def test_spawn(tmp_path):
    script = """
        def main(rank):
            dist.init_process_group("tutti", "tcp://127.0.0.1:29501", rank=rank, world_size=2)
            dist.all_reduce(x := torch.ones(1))
            os.write(1, f"{x.item()} ".encode())
            dist.destroy_process_group()

        if __name__ == "__main__":
            torch.multiprocessing.spawn(main, nprocs=2)
    """
    assert python(script, tmp_path) == ["2.0", "2.0"]
