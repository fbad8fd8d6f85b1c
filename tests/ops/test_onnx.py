"""ONNX's own node tests of data movement, from the installed package, one call each."""

import functools
import importlib

import numpy as np
import pytest

import codegen

onnx = pytest.importorskip("onnx")
node_tests = importlib.import_module("onnx.backend.test.case.node")


def concat(backend, *parts, axis):
    return [codegen.concat(parts, axis, backend=backend)]


def split(backend, x, sizes=None, *, axis=0, num_outputs):
    longest = -(-x.shape[axis] // num_outputs)
    ends = np.cumsum([longest] * num_outputs if sizes is None else sizes)
    views = np.split(x, ends[:-1], axis)
    parts = [np.empty(view.shape, x.dtype) for view in views]
    codegen.copy_many(parts, views, backend=backend)
    return parts


def pad(backend, x, pads, value=0, axes=None, *, mode=b"constant"):
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    # A negative width crops.
    lengths = x.shape + widths.sum(1)
    x = x[tuple(slice(-min(a, 0), min(b, 0) or None) for a, b in widths)]
    before = np.clip(widths[:, 0], 0, lengths)
    widths = np.stack([before, lengths - x.shape - before], 1)
    number = np.asarray(value).item()
    return [
        codegen.pad(x, widths, mode.decode(), constant_values=number, backend=backend)
    ]


def gather(backend, x, indices, *, axis=0):
    return [codegen.take(x, indices, axis, backend=backend)]


def gather_elements(backend, x, indices, *, axis=0):
    return [codegen.take_along_axis(x, indices, axis, backend=backend)]


def scatter_elements(backend, x, indices, updates, *, axis=0, reduction=b"none"):
    reduce = reduction.decode().replace("none", "set")
    return [codegen.put_along_axis(x, indices, updates, axis, reduce, backend=backend)]


def scatter_nd(backend, x, indices, updates, *, reduction=b"none"):
    reduce = reduction.decode().replace("none", "set")
    return [codegen.scatter_nd(x, indices, updates, reduce, backend=backend)]


def cast(backend, x, *, to):
    dtype = onnx.helper.tensor_dtype_to_np_dtype(to)
    return [codegen.contiguous(x, dtype, backend=backend)]


CALLS = {
    "Concat": concat,
    "Split": split,
    "Pad": pad,
    "Gather": gather,
    "GatherElements": gather_elements,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
    "Cast": cast,
}


def is_wanted(case):
    node, *others = case.model.graph.node
    if node.op_type == "Cast":
        is_float8 = "FLOAT8E4M3" in case.name or "FLOAT8E5M2" in case.name
        return is_float8 and "no_saturate" not in case.name
    return node.op_type in CALLS and not others


def collected():
    """Importing one op's module makes its cases. All of them would take a minute."""
    for name in CALLS:
        importlib.import_module(f"{node_tests.__name__}.{name.lower()}")
    return list(filter(is_wanted, node_tests._NodeTestCases))


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


CASES = collected()


def test_every_op_has_cases():
    assert {case.model.graph.node[0].op_type for case in CASES} == CALLS.keys()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_node(case, backend):
    (node,), ((inputs, outputs),) = case.model.graph.node, case.data_sets
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    rest = iter(inputs)  # an input with no name was left out
    inputs = [next(rest) if name else 0 for name in node.input]
    if node.op_type == "Split":
        attributes["num_outputs"] = len(outputs)
    call = functools.partial(
        CALLS[node.op_type], backend, *map(as_array, inputs), **attributes
    )
    if case.name.endswith("mean_integer"):  # libraries disagree on its rounding
        with pytest.raises(TypeError, match="mean"):
            call()
        return
    for result, expected in zip(call(), map(as_array, outputs), strict=True):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        wide = result.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_allclose(*wide, rtol=1e-6 if node.op_type[:2] == "Sc" else 0)
