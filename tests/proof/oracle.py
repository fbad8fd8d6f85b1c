"""Values for a random call, and what NumPy says it must give."""

import numpy as np

from codegen.ir.dtypes import as_dtype
from codegen.ir.slicing import Masks, Subscript
from codegen.ops.registry import find_op
from codegen.ops.shared.reference import cast


def bits(array):
    return array.view(f"V{array.itemsize}")


def fill_inputs(call, arrays, rng):
    """Random bits, except where the result would depend on the order of updates."""
    for array in arrays:
        own = _own_items(array)
        bits(own)[...] = _noise(rng, own.shape, own.dtype)
        if own.dtype == bool:
            own[...] = rng.integers(0, 2, own.shape)
        elif as_dtype(own.dtype).kind == "float" and call.seed % 2:
            # Random bits are nearly all huge or tiny, which a cast maps to few values.
            own[...] = rng.normal(size=own.shape) * 4.0 ** rng.integers(
                7, size=own.shape
            )
    if call.op in ("gather_nd", "scatter_nd"):
        _fill_indices(call, _own_items(arrays[1]), rng)
    reduce = call.options.get("reduce")
    if reduce in ("add", "mul") and call.inputs[0].dtype.kind in ("float", "complex"):
        _fill_exactly(call, *arrays, rng)
    elif reduce == "mul" and arrays[2].dtype != bool:
        _own_items(arrays[2])[...] |= 1  # even factors soon multiply to 0


def _own_items(array):
    return array[*(slice(None if step else 1) for step in array.strides), ...]


def _noise(rng, shape, dtype):
    size = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(rng.bytes(size), f"V{dtype.itemsize}").reshape(shape)


def _indexed_extents(call):
    first = call.options.get("batch_dims", 0)
    return call.inputs[0].shape[first : first + call.inputs[1].shape[-1]]


def _fill_indices(call, indices, rng):
    limits, extents = np.iinfo(indices.dtype), _indexed_extents(call)
    if indices.shape[-1] < len(extents):  # one index serves every axis
        extents = [min(extents)]
    for axis, extent in enumerate(extents):
        low, high = max(-extent, limits.min), min(max(extent - 1, 0), limits.max)
        rows = indices.shape[:-1]
        column = rng.integers(low, high, rows, indices.dtype, True).reshape(-1)
        if call.seed % 3 == 0:
            column.sort()
        if call.has_bad_indices:
            bad = (extent, -extent - 1, limits.min, limits.max, 2**32, -(2**32), 2**31)
            bad = np.array(
                [n for n in bad if limits.min <= n <= limits.max], column.dtype
            )
            spoiled = rng.random(column.size) < 0.3 / len(extents)
            column[spoiled] = rng.choice(bad, spoiled.sum())
        indices[..., axis] = column.reshape(rows)


def _fill_exactly(call, x, indices, updates, rng):
    """Small integers, thinned out until no order of updates rounds even bfloat16."""
    adds = call.options["reduce"] == "add"
    neutral, most = (0, 100) if adds else (1, 10)
    choices = {"b": [0, 1], "u": [1, 2], "c": [-1, 2j, -1j, 1]}
    own = _own_items(updates)
    own[...] = rng.choice(choices.get(own.dtype.kind, [-2, -1, 1, 2]), own.shape)
    x[...] = rng.integers(-3, 4, x.shape) * (1 + 2j if x.dtype.kind == "c" else 1)
    while True:
        weights = (updates != 0 if adds else abs(updates) > 1).astype(np.int64)
        counts = _scatter(call, np.zeros(x.shape, np.int64), indices, weights, "add")
        if counts.max(initial=0) <= most:
            return
        own[rng.random(own.shape) < 0.6] = neutral


def _reference(name, *arrays, **options):
    op = find_op(name)
    return op.reference(*op.completed(arrays), **op.default_options | options)


def _scatter(call, x, indices, updates, reduce):
    options = call.options | {"reduce": reduce}
    return _reference("scatter_nd", x, indices, updates, **options)


def expected_result(call, arrays):
    options = dict(call.options)
    if call.op == "copy":
        src = arrays[0] if arrays else np.array([options["src"]])
        result = np.empty(call.out.shape, call.out.dtype.numpy)
        result[...] = cast(src, call.out.dtype).reshape(src.shape if arrays else ())
        return result
    if call.op == "strided_slice":
        masks = Masks(*(options.pop(f"{n}_mask") for n in Masks._fields))
        options = {"subscript": Subscript(**options, masks=masks)}
    if "dtype" in options:
        options["dtype"] = as_dtype(options["dtype"])
    return np.array(_reference(call.op, *arrays, **options))


def first_bad_index(call, arrays):
    """Its position in `indices`, if the call has to report one."""
    if call.options.get("bounds") not in ("raise", "defer"):
        return None
    exact, extents = arrays[1].astype(object), np.array(_indexed_extents(call), object)
    found = np.argwhere((exact >= extents) | (exact < -extents))
    return found[0].tolist() if len(found) else None


def wrong_elements(call, arrays, got, expected):
    """Bit for bit, apart from what the policy leaves open."""
    reduce = call.options.get("reduce", "set")
    src = call.inputs[-1 if call.op == "scatter_nd" else 0] if arrays else None
    computes = reduce != "set" or src is None or src.dtype.numpy != got.dtype
    # A zero's sign depends on the order in a complex product.
    any_zero = reduce == "mul" and got.dtype.kind == "c"
    right = _same(got, expected, computes, any_zero)
    keeps_any = reduce == "set" and not call.options.get("deterministic", True)
    if keeps_any and not right.all():
        right = right | _holds_an_update(call, arrays, got, computes)
    return ~right


def _same(got, expected, any_nan, any_zero=False):
    if got.dtype.kind == "c":
        real = _same(got.real, expected.real, any_nan, any_zero)
        return real & _same(got.imag, expected.imag, any_nan, any_zero)
    same = bits(got) == bits(expected)
    same = same | (any_nan & (got != got) & (expected != expected))
    return np.asarray(same | (any_zero & (got == expected)))


def _holds_an_update(call, arrays, got, any_nan):
    _, indices, updates = arrays
    held = _reference("gather_nd", got, indices, bounds=call.options["bounds"])
    offered = np.broadcast_to(cast(updates, as_dtype(got.dtype)), held.shape)
    matches = _same(held, offered, any_nan)
    return _scatter(call, np.zeros(got.shape, bool), indices, matches, "max")
