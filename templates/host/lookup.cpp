#include "lookup.h"

#include "stridegen/fault.h"

namespace stridegen::host {

static_assert(unsigned(OnBadIndex::kReport) == kReportBadIndex && unsigned(OnBadIndex::kDrop) == kDropBadIndex &&
              unsigned(OnBadIndex::kClip) == kClipBadIndex);

List<RowAxis> Lookup::row_axes() const {
  List<RowAxis> merged;
  for (Int n = indices.rank() - 1; n--;) {
    const RowAxis axis{indices.dims[n].extent, indices.dims[n].stride, slices.dims[n].stride,
                       n < batch_dims ? table.dims[n].stride : 0};
    if (axis.extent == 1) continue;
    RowAxis* inner = merged.empty() ? nullptr : &merged.back();
    if (inner && axis.tuple == inner->extent * inner->tuple && axis.slice == inner->extent * inner->slice &&
        axis.table == inner->extent * inner->table) {
      inner->extent *= axis.extent;
    } else {
      merged.push(axis);
    }
  }
  if (merged.empty()) merged.push({1, 0, 0, 0});
  return merged;
}

Int Lookup::table_alignment() const {
  Int result = kAlignment;
  for (const Dim& dim : table.dims.range(0, batch_dims + depth())) {
    if (dim.extent > 1) result = alignment(result, dim.stride);
  }
  return result;
}

Int Lookup::slices_alignment() const {
  Int result = kAlignment;
  for (const RowAxis& axis : row_axes()) result = alignment(result, axis.slice);
  return result;
}

Span Lookup::table_span(Int start) const {
  const Span span = table.span();
  return {table.address - start + span.begin, table.address - start + span.end};
}

Int Lookup::bits(const Axes& slice_axes) const {
  // A thread may take 8 rows, and those past the end are counted too.
  Int most = saturating_product(rows() + 8, count(slice_axes));
  for (const Dim& dim : indexed()) most = std::max(most, dim.extent);
  return offset_bits(most, table.span().bytes(), indices.span().bytes(), slices.span().bytes());
}

Int Lookup::rank(const Axes& slice_axes) const {
  return std::max({row_axes().size(), slice_axes.size(), depth() > kStandardRank ? depth() : 1});
}

bool plan_check(Program& program, Lookup lookup) {
  if (lookup.on_bad_index != OnBadIndex::kReport || !lookup.indices.size()) return true;
  for (Dim& dim : lookup.table.dims) dim.stride = 0;
  for (Dim& dim : lookup.slices.dims) dim.stride = 0;
  const Kernel kernel = lookup.find<Check>({}, false);
  if (!kernel) return false;
  const Int blocks = ceil_div(lookup.rows(), kernel.per_block());
  return program.launch<Check>(kernel, blocks, {lookup.fault, lookup.indices.address},
                               [&](auto& p) { lookup.write(p.lookup); });
}

}  // namespace stridegen::host
