"""A filtered matrix serves what it can, and refuses the rest before any launch."""

from dataclasses import dataclass

import numpy as np
import pytest

from codegen.emit.host import host_files
from codegen.ir import dtypes
from codegen.ir.matrix import Matrix
from codegen.ops.registry import Kernel
from codegen.targets.cuda.copy.rows import RowsSpec
from tests.host.arrays import execute
from tests.host.library import Code, library_of

HALF_GATHER = Matrix(ops=("gather_nd",), dtypes=(dtypes.FLOAT16,))
RANK_3 = Matrix(ranks=(3,), vec_sizes=(1,))
ROWS = np.array([[2], [0], [2]], np.int32)


def numbered(*shape, dtype=np.float16):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def assert_not_built(outcome, advice):
    assert (outcome.code, outcome.launches) == (Code.NOT_BUILT, [])
    assert advice in outcome.message


@pytest.mark.parametrize("depth", [0, 1])
def test_a_gather_subset_needs_no_copy_kernel(depth):
    x = numbered(4, 6)
    expected = x[ROWS[:, 0]] if depth else np.stack([x] * 3)
    out = np.zeros_like(expected)
    outcome = execute(library_of(HALF_GATHER), "gather_nd", out, x, ROWS[:, :depth])
    assert outcome.code == Code.OK
    np.testing.assert_array_equal(out, expected)


def test_a_gather_subset_needs_no_fill_kernel():
    out = np.ones((3, 6), np.float16)
    outcome = execute(library_of(HALF_GATHER), "gather_nd", out, numbered(0, 6), ROWS)
    assert outcome.code == Code.BAD_INDEX
    assert not out.any()


def test_other_ops_dtypes_and_index_types_are_refused():
    library, x, out = library_of(HALF_GATHER), numbered(4, 6), numbered(3, 6)
    assert_not_built(execute(library, "copy", out, x[:3]), "--op copy")
    assert_not_built(execute(library, "scatter_nd", x, ROWS, out), "--op scatter_nd")
    wide = out.astype(np.float32), x.astype(np.float32)
    assert_not_built(execute(library, "gather_nd", *wide, ROWS), "--dtype float32")
    outcome = execute(library, "gather_nd", out, x, ROWS.astype(np.int8))
    assert_not_built(outcome, "--index-type int8")


@pytest.mark.parametrize("shape", [(64,), (5, 3), (5, 3, 2)])
def test_one_rank_and_word_serves_lower_ranks_and_wider_words(shape):
    x = numbered(*shape, dtype=np.complex64).T
    out = np.zeros(x.shape, x.dtype)
    (launch,) = execute(library_of(RANK_3), "copy", out, x).launches
    assert launch.spec.rank == 3
    np.testing.assert_array_equal(out, x)


def test_a_higher_rank_is_refused():
    x = numbered(2, 3, 4, 5).T
    outcome = execute(library_of(RANK_3), "copy", np.zeros(x.shape, x.dtype), x)
    assert_not_built(outcome, "4 merged axes")


def test_a_cast_that_was_not_built_names_its_filter(library):
    outcome = execute(library, "copy", numbered(4, dtype=np.int8), numbered(4))
    assert_not_built(outcome, "--cast float16:int8")


def test_a_subset_of_sums_refuses_other_reductions():
    library = library_of(Matrix(ops=("scatter_nd_add",)))
    x, updates = np.zeros(3, np.float32), np.ones(3, np.float32)
    assert execute(library, "scatter_nd", x, ROWS, updates, reduce="add").code == 0
    assert x.tolist() == [1, 0, 2]
    outcome = execute(library, "scatter_nd", x, ROWS, updates, reduce="max")
    assert_not_built(outcome, "--op scatter_nd")


def test_a_folder_without_cuda_kernels_refuses_every_call():
    library = library_of(Matrix(targets=("ascend",)))
    assert_not_built(execute(library, "copy", numbered(4), numbered(4)), "not built")


def test_a_users_kernel_is_left_out_even_if_it_extends_one_of_ours():
    @dataclass(frozen=True, kw_only=True)
    class OwnSpec(RowsSpec):
        strategy = "own"

    spec = OwnSpec(rank=2)
    assert host_files([Kernel(spec, dict(spec.points), ["own"])]) == host_files([])
