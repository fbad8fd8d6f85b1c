// The gather strategies, and the choice between them. See codegen/ops/index/gather.py.
#include <cstdlib>

#include "copy.h"
#include "lookup.h"

namespace stridegen::host {
namespace {

// A slice's bytes if it is contiguous and the result lists them densely; else 0.
Int dense_row_bytes(const Lookup& lookup, const Pairing& pairing) {
  if (pairing.axes.size() > 1 || !pairing.has_contiguous_rows()) return 0;
  Int step = pairing.dst_bytes();
  for (const RowAxis& axis : lookup.row_axes()) {
    if (axis.extent > 1 && axis.slice != step) return 0;
    step *= axis.extent;
  }
  return pairing.dst_bytes();
}

template <typename Strategy, typename Fill>
bool launch(Program& program, const Kernel& kernel, Int blocks, const Lookup& lookup, const Pairing& pairing, Fill fill) {
  return program.launch<Strategy>(kernel, blocks, {pairing.dst, pairing.src, lookup.indices.address, lookup.fault},
                                  [&](auto& p) { fill(p), lookup.write(p.lookup); });
}

// About 512 bytes of a wide slice, where L2 cannot hold x but can hold such a band.
Int band_words(const Lookup& lookup, Int words, Int word) {
  const Int room = 4 * kCachedBytes;
  if (lookup.rows() > room / 512 || lookup.table.bytes() <= room) return words;
  Int best = 0;
  for (Int n = 256 / word; n <= 1024 / word; ++n) {
    if (words % n == 0 && (!best || std::abs(n * word - 512) < std::abs(best * word - 512))) best = n;
  }
  return best ? best : words;
}

bool plan_words(Program& program, const Lookup& lookup, const Pairing& pairing, Int widest) {
  for (Int vec_size = widest; vec_size; vec_size /= 2) {
    const Axes axes = pairing.axes_in_words(vec_size);
    const Int word = vec_size * pairing.dst_size(), words = lookup.rows() * count(axes);
    const Kernel kernel = lookup.find<GatherWords>(axes, true, word);
    if (!kernel) continue;
    return launch<GatherWords>(program, kernel, ceil_div(words, kernel.per_block()), lookup, pairing, [&](auto& p) {
      set(p.words, words);
      set_divisor(p.band_words, band_words(lookup, count(axes), word));
      set_divisor(p.rows, lookup.rows());
      set_slice(p.slice, axes);
    });
  }
  return false;
}

bool plan_shifted_rows(Program& program, const Lookup& lookup, const Pairing& pairing) {
  const Kernel kernel = lookup.find<GatherRows>({}, true);
  if (!kernel) return false;
  const Int slots = slots_in_run(lookup.slices.bytes(), 16, pairing.dst, 0);
  return launch<GatherRows>(program, kernel, ceil_div(slots, kernel.per_block()), lookup, pairing, [&](auto& p) {
    set(p.out_bytes, lookup.slices.bytes());
    set_divisor(p.row_bytes, pairing.dst_bytes());
    set_span(p.span, lookup.table_span(pairing.src));
  });
}

// Many tiny rows of an x that is larger than L2 are read in address order.
bool plan_sweep(Program& program, const Lookup& lookup, const Pairing& pairing, Int row_bytes, Int word) {
  const Int span = lookup.table.span().bytes(), rows = lookup.rows();
  if (!row_bytes || row_bytes > 4 || lookup.batch_dims || span <= 5 * kCachedBytes || span > kLimit32) return false;
  const Kernel kernel = lookup.find<GatherSweep>({}, true, row_bytes, word);
  if (!kernel) return false;
  const Int in_flight = kSweepBlocksPerMultiprocessor * program.multiprocessors();
  const Int waves = ceil_div(rows, in_flight * kernel.per_block()), block_rows = ceil_div(rows, in_flight * waves);
  if (span > kSweepMaxGapBytes * (rows / waves)) return false;
  return launch<GatherSweep>(program, kernel, ceil_div(rows, block_rows), lookup, pairing, [&](auto& p) {
    set(p.block_rows, block_rows);
    set(p.bucket_shift, bit_length(span / kernel.threads));
    set_span(p.span, lookup.table_span(pairing.src));
  });
}

// With no index to follow, or no item to find, a copy or a fill does the job.
bool plan_without_lookup(Program& program, const Lookup& lookup) {
  const Array &x = lookup.table, &out = lookup.slices;
  if (!x.size()) {
    const char zeros[16] = {};
    return program.all_or_none([&] { return plan_check(program, lookup) && plan_fill(program, out, zeros); });
  }
  Dims repeated = x.dims.range(0, lookup.batch_dims);
  for (Int n = x.rank(); n < out.rank(); ++n) repeated.push({1, 0});
  return plan_copy(program, {out, {x.address, x.dtype, repeated + x.dims.from(lookup.batch_dims)}});
}

}  // namespace

bool plan_gather(Program& program, const Lookup& lookup) {
  if (!lookup.slices.size()) return plan_check(program, lookup);
  const bool is_trivial = !lookup.table.size() || !lookup.depth();
  if (is_trivial && plan_without_lookup(program, lookup)) return true;

  const Pairing pairing(lookup.one_slice(), lookup.table_slice());
  const Int vec_size = pairing.vec_size(lookup.slices_alignment(), lookup.table_alignment());
  const Int word = vec_size * pairing.dst_size(), row_bytes = dense_row_bytes(lookup, pairing);
  if (!is_trivial && lookup.slices.bytes() >= kTunedFromBytes) {
    if (plan_sweep(program, lookup, pairing, row_bytes, word)) return true;
    if (word < 8 && row_bytes >= 16 && plan_shifted_rows(program, lookup, pairing)) return true;
  }
  return plan_words(program, lookup, pairing, vec_size);
}

}  // namespace stridegen::host
