// The general copy: any two layouts, in aligned words.
#include <cstdlib>

#include "copy.h"
#include "fields.h"

namespace stridegen::host {
namespace {

// Takes out a broadcast axis for threads to loop over, where the source would otherwise
// leave the cache between its repeats.
Axis take_copies(Axes& axes) {
  Int read_bytes = std::abs(axes[0].src);
  for (Int n = 0; n < axes.size(); ++n) {
    if (axes[n].src == 0 && read_bytes > kCachedBytes) {
      const Axis copies = axes.take(n);
      axes = merge(axes);
      return copies;
    }
    if (axes[n].src) read_bytes = saturating_product(read_bytes, axes[n].extent);
  }
  return kUnitAxis;
}

// Whether the destination's contiguous pieces are under two sectors long.
bool is_short(const Pairing& pairing) {
  const Axis& inner = pairing.axes[0];
  return inner.dst != pairing.dst_size() || inner.extent * inner.dst < 64;
}

}  // namespace

bool plan_strided(Program& program, const Pairing& pairing) {
  for (Int vec_size = pairing.vec_size(); vec_size; vec_size /= 2) {
    Axes axes = pairing.axes_in_words(vec_size);
    const Axis copies = take_copies(axes);
    const Int word = vec_size * pairing.dst_size();
    const Kernel kernel = nearest<Strided>(1, axes.size(), pairing.bits(), pairing.kernel_src(word),
                                           pairing.kernel_dst(word), pairing.casts() ? vec_size : 1);
    if (!kernel) continue;
    const Int blocks = ceil_div(count(axes), kernel.per_block());
    return program.launch<Strided>(kernel, blocks, {pairing.dst, pairing.src}, [&](auto& p) {
      set(p.words, count(axes));
      set(p.copies, copies.extent);
      set(p.copy_stride, copies.dst);
      set(p.splits_sectors, pairing.splits_sectors() && is_short(pairing));
      for (Int i = 0; i < kernel.rank; ++i) set_axis(p.axes[i], i < axes.size() ? axes[i] : kUnitAxis);
    });
  }
  return false;
}

}  // namespace stridegen::host
