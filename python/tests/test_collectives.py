"""Every collective gives what a serial calculation does."""

import functools
import operator

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
from torch.distributed import DistBackendError, ReduceOp
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor

from ranks import run, same

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

INTEGERS = [torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16, torch.uint32, torch.uint64]
FLOATS = [torch.float8_e4m3fn, torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]


def values(rank, *shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).view(shape) % 1000 + 1000 * rank


def strided(tensor):
    """Returns the same values with gaps between them."""
    return torch.stack([tensor, tensor], dim=-1)[..., 0]


@pytest.mark.parametrize(("size", "nodes"), [(1, 1), (2, 1), (3, 1), (4, 2)])
def test_every_collective(size, nodes):
    def check(rank, length, lay, async_op):
        def call(collective, *arguments, **named):
            work = collective(*arguments, **named, async_op=async_op)
            assert (work is not None) == async_op
            if async_op:
                work.wait()

        def own(rank, rows=1):
            return values(rank, rows, length)

        def empty(rows=1):
            return lay(torch.zeros(rows, length))

        ranks, root = range(size), size - 1
        total = sum(own(r, size) for r in ranks)
        call(dist.barrier)
        call(dist.broadcast, x := lay(own(rank)), root)
        same(x, own(root))
        call(dist.all_reduce, x := lay(own(rank, size)))
        same(x, total)
        call(dist.reduce, x := lay(own(rank, size)), root)
        same(x, total if rank == root else own(rank, size))
        call(dist.all_reduce_coalesced, xs := [lay(own(rank, size)), lay(own(rank))])
        same(xs, [total, total[:1]])

        call(dist.all_gather, xs := [empty(r + 1) for r in ranks], lay(own(rank, rank + 1)))
        same(xs, [own(r, r + 1) for r in ranks])
        call(dist.all_gather_into_tensor, x := empty(size), lay(own(rank)))
        same(x, torch.cat([own(r) for r in ranks]))
        call(dist.all_gather_coalesced, xs := [[empty(), empty(2)] for _ in ranks], [lay(own(rank)), own(rank, 2)])
        same(xs, [[own(r), own(r, 2)] for r in ranks])
        call(dist.gather, lay(own(rank)), xs := [empty() for _ in ranks] if rank == root else None, root)
        same(xs, [own(r) for r in ranks] if rank == root else None)
        call(dist.scatter, x := empty(), [lay(own(r)) for r in ranks] if rank == root else None, root)
        same(x, own(rank))

        call(dist.reduce_scatter, x := empty(rank + 1), [lay(own(rank, r + 1)) for r in ranks])
        same(x, total[: rank + 1])
        call(dist.reduce_scatter_tensor, x := empty(), lay(own(rank, size)))
        same(x, total[rank : rank + 1])

        call(dist.all_to_all, xs := [empty(r + 1) for r in ranks], [lay(own(rank, rank + 1) + r) for r in ranks])
        same(xs, [own(r, r + 1) + rank for r in ranks])
        call(dist.all_to_all_single, x := empty(size), lay(own(rank, size)))
        same(x, torch.stack([own(r, size)[rank] for r in ranks]))
        sent = torch.cat([own(rank, rank * r) for r in ranks])
        splits = [rank * r for r in ranks]
        call(dist.all_to_all_single, x := empty(sum(splits)), lay(sent), splits, splits)
        same(x, torch.cat([own(r, rank * r) for r in ranks]))

    def main(rank):
        for length in (0, 3, 70_001):
            for lay in (torch.clone, strided):
                for async_op in (False, True):
                    check(rank, length, lay, async_op)

    run(main, size, nodes=nodes)


@pytest.mark.parametrize("size", [2, 3])
def test_every_operation_on_every_dtype(size):
    bitwise = {ReduceOp.BAND: operator.and_, ReduceOp.BOR: operator.or_, ReduceOp.BXOR: operator.xor}
    ordered = {ReduceOp.MIN: torch.minimum, ReduceOp.MAX: torch.maximum, ReduceOp.PRODUCT: operator.mul}
    sums = {ReduceOp.SUM: operator.add, ReduceOp.AVG: operator.add}

    def main(rank):
        for dtypes, exact, operations in (
            ([torch.bool], torch.bool, {ReduceOp.SUM: operator.or_} | ordered | bitwise),
            (INTEGERS, torch.int64, sums | ordered | bitwise),
            (FLOATS, torch.float64, sums | ordered),
            (COMPLEX, torch.complex128, sums),
        ):
            inputs = [((torch.arange(3 * size) + r) % 4).to(exact) for r in range(size)]
            inputs = [x * (1 + 2j) for x in inputs] if exact.is_complex else inputs
            for op, function in operations.items():
                expected = functools.reduce(function, inputs)
                expected = expected / size if op == ReduceOp.AVG else expected
                for dtype in dtypes:
                    if op == ReduceOp.AVG and dtype is torch.uint64:
                        continue
                    dist.reduce_scatter_tensor(part := torch.empty(3, dtype=dtype), inputs[rank].to(dtype), op)
                    dist.all_reduce(whole := inputs[rank].to(dtype, copy=True), op)
                    rounded = expected.to(dtype).to(exact)
                    torch.testing.assert_close(whole.to(exact), rounded, rtol=1e-6, atol=0, msg=f"{op} on {dtype}")
                    same(part.to(exact), whole.to(exact).chunk(size)[rank])

    run(main, size)


@pytest.mark.parametrize("size", [2, 4])
def test_sums_of_short_floats_are_rounded_once(size):
    def main(rank):
        for dtype in (torch.bfloat16, torch.float16):
            inputs = (1 + torch.rand(size, 5000, generator=torch.Generator().manual_seed(0))).to(dtype)
            dist.all_reduce(x := inputs[rank].clone())
            same(x, inputs.double().sum(0).to(dtype))
        dist.all_reduce(x := torch.tensor([60000.0], dtype=torch.float16), ReduceOp.AVG)
        assert x.item() == 60000

    run(main, size)


def test_an_average_of_integers_whose_sum_overflows():
    def main(rank):
        for dtype in (dtype for dtype in INTEGERS if dtype.itemsize < 8):
            least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
            dist.all_reduce(x := torch.tensor([least, most - rank], dtype=dtype), ReduceOp.AVG)
            assert x.tolist() == [least, most - 1]

    run(main)


def test_tensors_whose_memory_is_not_their_values():
    def main(rank):
        z = torch.tensor([1 + 2j, 3 + 4j])
        dist.group.WORLD.allreduce(x := z.clone().conj()).wait()
        same(x.resolve_conj(), 2 * z.conj())
        image = values(0, 2, 3, 4, 5)
        dist.all_reduce(x := image.clone(memory_format=torch.channels_last if rank else torch.contiguous_format))
        same(x, 2 * image)
        dist.all_gather_into_tensor(x := torch.empty(6), torch.tensor(float(rank)).expand(3))
        assert x.tolist() == [0, 0, 0, 1, 1, 1]
        dist.broadcast(x := torch.zeros(3) if rank else torch.tensor(5.0).expand(3), 0)
        assert x.tolist() == [5, 5, 5]
        dist.all_reduce(x := torch.ones(2, 3).t().requires_grad_(), async_op=True).get_future().wait()
        same(x, torch.full((3, 2), 2.0))
        with torch.inference_mode():
            dist.all_reduce(x := torch.ones(2, 3).t(), ReduceOp.AVG, async_op=True).get_future().wait()
        same(x, torch.ones(3, 2))
        dist.all_reduce(x := functional.all_reduce(torch.ones(3), "sum", dist.group.WORLD))
        assert x.tolist() == [4, 4, 4]

    run(main)


def test_inputs_may_lie_in_outputs():
    def main(rank):
        length = 100_000
        both = torch.cat([values(r, length) for r in range(2)])
        for start in (0, 7, length):
            x = torch.zeros(2 * length)
            dist.all_gather_into_tensor(x, x[start : start + length].copy_(values(rank, length)))
            same(x, both)
            x = both.clone()
            dist.reduce_scatter_tensor(x[start : start + length], x)
            same(x[start : start + length], 2 * values(rank, length))
        x = both + rank
        dist.all_to_all(list(reversed(x.chunk(2))), list(x.chunk(2)))
        same(x, torch.cat([values(rank, length) + 1, values(rank, length)]))

    run(main)


def test_objects():
    def main(rank):
        dist.all_gather_object(everyone := [None] * 3, {"rank": "x" * rank})
        assert everyone == [{"rank": ""}, {"rank": "x"}, {"rank": "xx"}]
        dist.broadcast_object_list(objects := [rank, "two"], src=2)
        assert objects == [2, "two"]
        dist.gather_object(rank, gathered := [None] * 3 if rank == 1 else None, dst=1)
        assert rank != 1 or gathered == [0, 1, 2]
        dist.scatter_object_list(own := [None], ["a", "bb", "ccc"], src=0)
        assert own == ["abc"[rank] * (rank + 1)]
        if rank == 0:
            dist.send_object_list([{1, 2}], dst=2)
        elif rank == 2:
            assert dist.recv_object_list(received := [None], src=0) == 0
            assert received == [{1, 2}]

    run(main, 3)


def test_functional_collectives_on_a_mesh():
    def main(rank):
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("rows", "columns"))
        row, x = [values(rank // 2 * 2 + i, 4) for i in range(2)], values(rank, 4)
        group = mesh.get_group("columns")
        same(functional.all_reduce(x, "avg", mesh["rows"]).wait(), values(rank % 2 + 1, 4))
        same(functional.broadcast(x, 1, group).wait(), row[1])
        same(functional.all_gather_tensor(x, 0, group).wait(), torch.cat(row))
        same(functional.reduce_scatter_tensor(x, "sum", 0, group).wait(), sum(row).chunk(2)[rank % 2])
        same(functional.all_to_all_single(x, None, None, group).wait(), torch.cat([y.chunk(2)[rank % 2] for y in row]))
        same([y.wait() for y in functional.all_reduce_coalesced([x, x[:1]], "max", group)], [row[1], row[1][:1]])
        same([y.wait() for y in functional.all_gather_into_tensor_coalesced([x, x], group)], [torch.cat(row)] * 2)
        ops = torch.ops._c10d_functional
        for name in group.group_name, dist.new_subgroups(2, backend="gloo")[0].group_name:
            same(ops.wait_tensor(ops.all_gather_into_tensor_out(x, 2, name, out=torch.empty(8))), torch.cat(row))
            part = ops.reduce_scatter_tensor_out(x, "sum", 2, name, out=torch.empty(2))
            same(ops.wait_tensor(part), sum(row).chunk(2)[rank % 2])
        other = 1 - rank % 2
        both = ops.batch_p2p_ops(["isend", "irecv"], [other, other], [0, 0], [x, torch.empty(4)], group.group_name)
        same([ops.wait_tensor(y) for y in both][1], row[other])
        with dist._coalescing_manager(group):
            dist.all_reduce(a := x.clone(), group=group)
            dist.all_reduce(b := x[:2].clone(), group=group)
        same([a, b], [sum(row), sum(row)[:2]])

    run(main, 4)


def test_short_forms_of_a_groups_methods():
    def main(rank):
        group, x = dist.group.WORLD, torch.tensor([rank + 1])
        assert group.allreduce(x.clone()).get_future().wait()[0].item() == 3
        group.allreduce([y := x.clone()], ReduceOp.MAX).wait()
        assert y.item() == 2
        group.broadcast(y := x.clone(), root=1).wait()
        assert y.item() == 2
        group.allgather(ys := [x.clone(), x.clone()], x).wait()
        assert torch.cat(ys).tolist() == [1, 2]
        group.barrier().wait()

    run(main)


def test_bad_arguments_are_explained_and_break_nothing():
    def main(rank):
        x = torch.ones(4)
        spread = DTensor.from_local(x, init_device_mesh("cpu", (2,)))
        for call, words in (
            (lambda: dist.all_reduce(x.to_sparse()), r"no sparse tensors; call \.to_dense"),
            (lambda: dist.broadcast(x.view(2, 2).to_sparse_csr(), 0), "no sparse tensors"),
            (lambda: dist.all_reduce(x.to("meta")), "is on meta, and Tutti serves only the CPU"),
            (lambda: dist.isend(x.to("meta"), 1 - rank), "is on meta"),
            (lambda: dist.all_reduce(x, ReduceOp.BAND), r"no ReduceOp\.BAND for torch\.float32"),
            (lambda: dist.group.WORLD.broadcast(x, 2), "the root is 2"),
            (lambda: dist.all_gather([x], x), "each of 2 ranks, but got 1"),
            (lambda: dist.all_gather([x[:1], x[:1]], x), "got 4 elements for this rank, but the list has 1"),
            (lambda: dist.all_gather_into_tensor(torch.ones(7), x), "4 and 7 elements"),
            (lambda: dist.reduce_scatter_tensor(x[:2].long(), x), "must have the same dtype"),
            (lambda: dist.all_to_all_single(x[:3], x[:3]), "cannot split 3 rows equally"),
            (lambda: dist.all_to_all_single(x.clone(), x, [1, 1], [2, 2]), r"cannot split 4 rows as \[1, 1\]"),
            (lambda: dist.group.WORLD.allreduce([x, x]), "a list of 2 tensors"),
            (lambda: dist.isend(x, 1 - rank, tag=-1), "the tag is -1"),
            (lambda: dist.isend(x, 1 - rank, tag=2**32 + 1), "the tag is 4294967297"),
            (lambda: dist.irecv(x, 2**32), "the rank is 4294967296"),
            (lambda: dist.broadcast(torch.quantize_per_tensor(x, 0.1, 0, torch.qint8), 0), "is quantized"),
            (lambda: dist.broadcast(spread, 0), r"is a DTensor.*call \.to_local"),
        ):
            with pytest.raises(DistBackendError, match=words):
                call()
        dist.all_reduce(x)
        assert x.tolist() == [2] * 4

    run(main)
