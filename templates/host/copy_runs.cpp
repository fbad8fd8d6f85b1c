// The strategies that write contiguous runs of the destination in aligned words.
#include "copy.h"
#include "fields.h"

namespace stridegen::host {
namespace {

// Runs, cut into slots: the aligned words that they touch.
struct Runs {
  const Pairing& pairing;
  Int bytes, word;
  const Axes& outer;

  Int slots_each() const { return slots_in_run(bytes, word, pairing.dst, dst_alignment(outer)); }
  Int slots() const { return slots_each() * count(outer); }
  Int blocks(const Kernel& kernel) const { return ceil_div(slots(), kernel.per_block()); }

  template <typename Field> void write(Field& field) const {
    set(field.slots, slots());
    set_divisor(field.slots_each, slots_each());
    set(field.bytes, bytes);
    set(field.have_gaps, pairing.dst_has_gaps());
    set_axes(field.rank, field.axes, outer);
  }
};

struct SplitRun {
  Axis rows;  // the second axis, if it continues the first in the destination
  Axes outer;
};

SplitRun split_run(const Pairing& pairing) {
  Axis rows{1, 0, pairing.axes[0].extent * pairing.axes[0].dst};
  Axes outer = pairing.axes.from(1);
  if (!outer.empty() && outer[0].dst == rows.dst) rows = outer.take(0);
  if (pairing.src_span().bytes() > kCachedBytes && rows.extent * rows.dst >= 1024) {
    outer.sort_by([](const Axis& axis) { return axis.src != 0; });  // repeat a run while it is cached
  }
  return {rows, merge(outer)};
}

}  // namespace

bool plan_fill(Program& program, const Array& dst, const void* value) {
  Array constant = dst;
  for (Dim& dim : constant.dims) dim.stride = 0;
  const Pairing pairing(dst, constant);
  const Int size = dst.item_size();
  const bool has_rows = pairing.axes[0].dst == size;
  const Int run_bytes = has_rows ? size * pairing.axes[0].extent : size;
  const Axes outer = pairing.axes.from(has_rows ? 1 : 0);
  const Int aligned = alignment(run_bytes, pairing.dst, dst_alignment(outer));
  for (Int word = run_bytes < kLongRowBytes ? aligned : 16; word >= size; word = std::min(word / 2, aligned)) {
    const Kernel kernel = nearest<Fill>(kStandardRank, outer.size(), pairing.bits(), word);
    if (!kernel) continue;
    const Runs runs{pairing, run_bytes, word, outer};
    return program.launch<Fill>(kernel, runs.blocks(kernel), {pairing.dst}, [&](auto& p) {
      for (Int at = 0; at < 16; at += size) std::memcpy(reinterpret_cast<char*>(p.pattern) + at, value, size);
      runs.write(p.runs);
    });
  }
  return false;
}

bool plan_splat(Program& program, const Pairing& pairing) {
  const Axes outer = pairing.axes.from(1);
  const Kernel kernel = nearest<Splat>(kStandardRank, outer.size(), pairing.bits(), pairing.dst_size());
  if (!kernel) return false;
  const Runs runs{pairing, pairing.axes[0].extent * pairing.dst_size(), 16, outer};
  return program.launch<Splat>(kernel, runs.blocks(kernel), {pairing.dst, pairing.src},
                               [&](auto& p) { runs.write(p.runs); });
}

bool plan_rows(Program& program, const Pairing& pairing) {
  const SplitRun run = split_run(pairing);
  const Kernel kernel = nearest<Rows>(kStandardRank, run.outer.size(), pairing.bits());
  if (!kernel) return false;
  const Runs runs{pairing, run.rows.extent * run.rows.dst, 16, run.outer};
  return program.launch<Rows>(kernel, runs.blocks(kernel), {pairing.dst, pairing.src}, [&](auto& p) {
    set_divisor(p.row_bytes, run.rows.dst);
    set(p.row_stride, run.rows.src);
    set_span(p.span, pairing.src_span());
    runs.write(p.runs);
  });
}

bool plan_pack(Program& program, const Pairing& pairing) {
  const SplitRun run = split_run(pairing);
  const Int size = pairing.dst_size(), word = std::min<Int>(kPackMaxItems * size, 16);
  const Runs runs{pairing, run.rows.extent * run.rows.dst, word, run.outer};
  // Words beat single items if the runs are aligned, or a few words long.
  const bool is_aligned = alignment(runs.bytes, pairing.dst, dst_alignment(run.outer)) >= word;
  if (size >= 8 || !(is_aligned || runs.bytes >= 4 * word)) return false;
  const Kernel kernel =
      nearest<Pack>(kStandardRank, run.outer.size(), pairing.bits(), pairing.kernel_src(size), pairing.kernel_dst(size));
  if (!kernel) return false;
  return program.launch<Pack>(kernel, runs.blocks(kernel), {pairing.dst, pairing.src}, [&](auto& p) {
    set_divisor(p.row_items, pairing.axes[0].extent);
    set(p.item_stride, pairing.axes[0].src);
    set(p.row_stride, run.rows.src);
    runs.write(p.runs);
  });
}

bool plan_repeat(Program& program, const Pairing& pairing) {
  const Int size = pairing.dst_size();
  Axes outer = pairing.axes;
  const Axis row = outer[0].src ? outer.take(0) : Axis{1, 0, size};
  const Int row_bytes = row.extent * size;
  if (size > 4 || row_bytes > kRepeatMaxRowBytes) return false;
  if (outer.empty() || outer[0].src != 0 || outer[0].dst != row_bytes) return false;
  const Int line_bytes = outer.take(0).extent * row_bytes;
  if (line_bytes < std::max<Int>(16, 8 * size)) return false;
  const Axis lines = !outer.empty() && outer[0].dst == line_bytes ? outer.take(0) : kUnitAxis;
  const Int run_bytes = lines.extent * line_bytes;
  // Room for five lanes from any phase; an odd number of them spreads the banks.
  const Int pitch = 4 * ((ceil_div(row_bytes, 4) + 4) | 1);

  const Kernel kernel =
      nearest<Repeat>(kStandardRank, outer.size(), pairing.bits(), pairing.kernel_src(size), pairing.kernel_dst(size));
  const Int lines_in_block = 16 * kernel.per_block() / line_bytes + 2;
  if (!kernel || run_bytes < kRepeatMinRunBytes || lines_in_block * pitch > kRepeatSharedBytes) return false;
  const Int run_blocks = ceil_div(Runs{pairing, run_bytes, 16, outer}.slots_each(), kernel.per_block());
  return program.launch<Repeat>(kernel, run_blocks * count(outer), {pairing.dst, pairing.src}, [&](auto& p) {
    set_divisor(p.row_items, row.extent);
    set(p.pitch, pitch);
    set(p.item_stride, row.src);
    set(p.row_stride, lines.src);
    set_divisor(p.row_bytes, row_bytes);
    set_divisor(p.line_bytes, line_bytes);
    set(p.run_bytes, run_bytes);
    set_divisor(p.run_blocks, run_blocks);
    set_axes(p.rank, p.axes, outer);
  });
}

}  // namespace stridegen::host
