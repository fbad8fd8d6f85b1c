"""The general kernels as a standalone file, with their plans baked in."""

import numpy as np

from codegen.ir.indexing import (
    Bounds,
    IndexForm,
    Negative,
    Reducing,
    Reduction,
    Selection,
)
from codegen.ir.scaling import Factor, Scaling
from codegen.ir.segments import Segments
from tests.ascend.programs import new_program
from tests.ascend.test_explain_and_export import run_exported, views_of


def test_every_general_kernel_runs_from_one_exported_file():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    arrays = np.empty((1, 3), x.dtype), x, np.array([2, -1, 2]), np.array([0, 2])
    program = new_program(len(arrays))
    out, table, indices, offsets = views_of(*arrays)
    columns = Selection(indices, IndexForm.SLICES, 1, Bounds.DEFER, Negative.SKIP)
    taken, means = (program.scratch(x.shape, table.dtype) for _ in range(2))
    program.take(taken, table, columns, Scaling(Factor(None, -2.0), None))
    ordered_mean = Reducing(Reduction.MEAN, include_self=True, deterministic=True)
    shift = Scaling(None, Factor(None, 0.5))
    program.put(means, table, columns, taken, ordered_mean, shift)
    rows = Segments(offsets, Reduction.ADD, None, None, Bounds.DEFER, Negative.WRAP)
    program.reduce_segments(out, means, rows)
    assert {step.spec.tiling_key for step in program.launches} >= set(range(1300, 1307))

    run_exported(program, *arrays)
    x[:, 2] = (x[:, 2] + 2 * (-2 * x[:, 2] + 0.5)) / 3
    assert arrays[0].tolist() == [x.sum(0).tolist()]
