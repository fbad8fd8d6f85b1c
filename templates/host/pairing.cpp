#include "pairing.h"

namespace stridegen::host {

Axes merge(const Axes& axes) {
  Axes merged;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    Axis* inner = merged.empty() ? nullptr : &merged.back();
    if (inner && axis.src == inner->extent * inner->src && axis.dst == inner->extent * inner->dst) {
      inner->extent *= axis.extent;
    } else {
      merged.push(axis);
    }
  }
  return merged;
}

Axes zip(const Dims& dst, const Dims& src) {
  Axes axes;
  for (Int i = dst.size(); i--;) axes.push({dst[i].extent, src[i].stride, dst[i].stride});
  return axes;
}

Int src_alignment(const Axes& axes) {
  Int result = kAlignment;
  for (const Axis& axis : axes) result = alignment(result, axis.src);
  return result;
}

Int dst_alignment(const Axes& axes) {
  Int result = kAlignment;
  for (const Axis& axis : axes) result = alignment(result, axis.dst);
  return result;
}

Pairing::Pairing(DType to, DType from, Int dst_address, Int src_address, const Axes& unordered)
    : dst_type(to), src_type(from), dst(dst_address), src(src_address), axes(unordered) {
  for (Int number = 0; number < axes.size(); ++number) {
    if (axes[number].dst < 0) flip(number);
  }
  axes.sort_by([](const Axis& axis) { return axis.dst; });
  axes = merge(axes);
  if (axes.empty()) axes.push({1, src_size(), dst_size()});
}

Span Pairing::src_span() const {
  Span span{0, src_size()};
  for (const Axis& axis : axes) span.widen(axis.extent, axis.src);
  return span;
}

Span Pairing::dst_span() const {
  Span span{0, dst_size()};
  for (const Axis& axis : axes) span.widen(axis.extent, axis.dst);
  return span;
}

bool Pairing::splits_sectors() const {
  const Axis& inner = axes[0];
  const Int row_bytes = (inner.dst == dst_size() ? inner.extent : 1) * dst_size();
  const bool rows_adjoin = axes.size() > 1 && axes[1].dst == row_bytes && row_bytes == inner.extent * inner.dst;
  Int edges = row_bytes | dst % kAlignment;
  for (const Axis& axis : axes.from(1)) edges |= axis.dst;
  return !rows_adjoin && dst_has_gaps() && edges % kSectorBytes != 0;
}

Int Pairing::vec_size(Int dst_step, Int src_step) const {
  if (!has_contiguous_rows()) return 1;
  const Axes outer = axes.from(1);
  return std::min({alignment(axes[0].extent), alignment(src, src_step, src_alignment(outer)) / src_size(),
                   alignment(dst, dst_step, dst_alignment(outer)) / dst_size()});
}

Axes Pairing::axes_in_words(Int items) const {
  Axes words = axes;
  words[0] = {axes[0].extent / items, axes[0].src * items, axes[0].dst * items};
  words = merge(words);
  if (words.empty()) words.push(kUnitAxis);
  return words;
}

void Pairing::flip(Int number) {
  Axis& axis = axes[number];
  dst += (axis.extent - 1) * axis.dst;
  src += (axis.extent - 1) * axis.src;
  axis = {axis.extent, -axis.src, -axis.dst};
}

}  // namespace stridegen::host
