// How index tuples select slices of an array. See codegen/plan/lookup.py.
#pragma once

#include "fields.h"
#include "program.h"

namespace stridegen::host {

struct RowAxis {
  Int extent, tuple, slice, table;  // strides in the three arrays
};

// The arrays of a gather or scatter. A row is one index tuple and its slice.
struct Lookup {
  Array table;    // batch axes, indexed axes, slice axes: x
  Array indices;  // batch axes, row axes, then the tuple
  Array slices;   // batch axes, row axes, slice axes: a gather's result, or a scatter's updates
  Int batch_dims;
  OnBadIndex on_bad_index;
  Int fault;  // the record's address

  Int depth() const { return indices.dims.back().extent; }
  Int rows() const { return count(indices.dims.range(0, indices.rank() - 1)); }
  Dims indexed() const { return table.dims.range(batch_dims, batch_dims + depth()); }
  Array table_slice() const { return {table.address, table.dtype, table.dims.from(batch_dims + depth())}; }
  Array one_slice() const { return {slices.address, slices.dtype, slices.dims.from(indices.rank() - 1)}; }

  // Innermost first and never empty. They keep C order, so a row's number is its position.
  List<RowAxis> row_axes() const;
  // What every step from one row to another is a multiple of.
  Int table_alignment() const;
  Int slices_alignment() const;
  // The bytes of x, counted from `start`.
  Span table_span(Int start) const;
  // The offset width and the rank that a kernel needs, if its slices have these axes.
  Int bits(const Axes& slice_axes) const;
  Int rank(const Axes& slice_axes) const;

  // The busiest strategies have a flat variant, of rank 1, which needs no loop over axes.
  template <typename Strategy, typename... Fields>
  Kernel find(const Axes& slice_axes, bool has_flat, Fields... fields) const {
    const Int needed = rank(slice_axes), width = bits(slice_axes);
    const Int usual = has_flat && needed == 1 && width == 32 ? 1 : kStandardRank;
    return nearest<Strategy>(usual, needed, width, fields..., indices.dtype);
  }

  template <typename Field> void write(Field& field) const {
    set(field.rows, rows());
    set(field.depth, depth());
    set(field.tuple_step, depth() > 1 ? indices.dims.back().stride : 0);
    set(field.bounds, Int(on_bad_index));
    set(field.first_axis, batch_dims);
    for (const RowAxis& axis : row_axes()) {
      auto& entry = field.row_axes[field.row_rank++];
      set_divisor(entry.extent, axis.extent);
      set(entry.tuple_stride, axis.tuple);
      set(entry.slice_stride, axis.slice);
      set(entry.table_stride, axis.table);
    }
    auto* entry = field.indexed;
    for (const Dim& dim : indexed()) {
      set(entry->extent, dim.extent);
      set(entry++->stride, dim.extent > 1 ? dim.stride : 0);
    }
  }
};

template <typename Field> void set_slice(Field& field, const Axes& axes) {
  set_divisor(field.words, count(axes));
  set_axes(field.rank, field.axes, axes);
}

// Reports bad indices and moves nothing, for calls that have no data to move.
bool plan_check(Program& program, Lookup lookup);
bool plan_gather(Program& program, const Lookup& lookup);
bool plan_scatter(Program& program, Lookup lookup, const ScatterForm& form);

}  // namespace stridegen::host
