// The scatter strategies, and the choice between them. See codegen/ops/index/scatter.py.
#include "lookup.h"

namespace stridegen::host {
namespace {

// The same bytes as items of a kernel's dtype. Smaller ones get a new last axis.
void reinterpret(Array& array, DType dtype) {
  const Int part = info(dtype).size;
  if (part < array.item_size()) array.dims.push({array.item_size() / part, part});
  array.dtype = dtype;
}

// Many updates into a small array are reduced in shared memory first.
bool plan_private(Program& program, const Lookup& lookup, Reduction reduction) {
  const Array &x = lookup.table, &updates = lookup.slices;
  const Int cells = x.size(), items = updates.size(), cell_bytes = info(x.dtype).cell_bytes;
  if (updates.bytes() < kTunedFromBytes || cells > kPrivateSharedBytes / cell_bytes ||
      items < kPrivateMinUpdatesPerItem * cells) {
    return false;
  }
  Lookup in_cells = lookup;
  set_dense_strides(in_cells.table.dims, 1);
  const Axes axes = merge(zip(in_cells.table_slice().dims, lookup.one_slice().dims));
  Axes cell_axes = zip(x.dims, x.dims);
  for (Axis& axis : cell_axes) axis.src = 0;
  cell_axes = merge(cell_axes);
  const Int rank = std::max(lookup.rank(axes), cell_axes.size()), bits = lookup.bits(axes);
  const Kernel kernel = nearest<ScatterPrivate>(rank == 1 && bits == 32 ? 1 : kStandardRank, rank, bits, reduction,
                                                x.dtype, lookup.indices.dtype);
  if (!kernel) return false;

  const Int multiprocessors = program.multiprocessors(), room = kPrivateSharedBytes / (cells * cell_bytes);
  const Int blocks = std::min({kPrivateBlocksPerMultiprocessor * multiprocessors, ceil_div(items, kernel.per_block()),
                               std::max(multiprocessors, items / (8 * cells))});  // each adds all its cells to x
  return program.launch<ScatterPrivate>(
      kernel, blocks, {x.address, updates.address, lookup.indices.address, lookup.fault}, [&](auto& p) {
        set(p.items, items);
        set(p.cells, cells);
        set(p.copies, std::min<Int>(32, Int(1) << (bit_length(room) - 1)));
        set_span(p.span, x.span());
        set_axes(p.cell_rank, p.cell_axes, cell_axes);
        set_slice(p.slice, axes);
        in_cells.write(p.lookup);
      });
}

// A store or an atomic for each word: the widest that the layout allows and a kernel takes.
bool plan_atomic(Program& program, const Lookup& lookup, Reduction reduction) {
  const Pairing pairing(lookup.table_slice(), lookup.one_slice());
  const DType dtype = pairing.dst_type;
  const bool is_float_sum = reduction == Reduction::kAdd && info(dtype).kind == Kind::kFloat;
  for (Int vec_size = pairing.vec_size(lookup.table_alignment(), lookup.slices_alignment()); vec_size; vec_size /= 2) {
    const Axes axes = pairing.axes_in_words(vec_size);
    const Int word = vec_size * pairing.dst_size();
    const bool has_flat = is_float_sum && (vec_size == 1 || word == 16);
    const Kernel kernel = reduction == Reduction::kSet
                              ? lookup.find<ScatterAtomic>(axes, has_flat, reduction, dtype_of_size(word), 1)
                              : lookup.find<ScatterAtomic>(axes, has_flat, reduction, dtype, vec_size);
    if (!kernel) continue;
    const Int blocks = ceil_div(ceil_div(lookup.rows(), kernel.per_thread) * count(axes), kernel.threads);
    return program.launch<ScatterAtomic>(
        kernel, blocks, {pairing.dst, pairing.src, lookup.indices.address, lookup.fault}, [&](auto& p) {
          set_span(p.span, lookup.table_span(pairing.dst));
          set(p.slice_is_dense, axes.size() == 1 && axes[0].dst == word);
          set_slice(p.slice, axes);
          lookup.write(p.lookup);
        });
  }
  return false;
}

}  // namespace

bool plan_scatter(Program& program, Lookup lookup, const ScatterForm& form) {
  if (!lookup.slices.size() || !lookup.table.size()) return plan_check(program, lookup);
  reinterpret(lookup.table, form.dtype);
  reinterpret(lookup.slices, form.dtype);
  return plan_private(program, lookup, form.reduction) || plan_atomic(program, lookup, form.reduction);
}

}  // namespace stridegen::host
