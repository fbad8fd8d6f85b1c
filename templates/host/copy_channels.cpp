// Lines of pixels with a few channels, rearranged in registers.
#include <cstdlib>

#include "copy.h"
#include "fields.h"

namespace stridegen::host {
namespace {

constexpr Int kNoAxis = -1;

Int group_pixels(const Pairing& pairing) { return 16 / std::min(pairing.src_size(), pairing.dst_size()); }

// Whether a line's last, partial group wastes little. One channel can be packed.
bool fills_groups(const Lines& lines, Int group) {
  const Int groups = ceil_div(lines.pixels, group), spare = groups * group - lines.pixels;
  if (lines.channels == 1) return !spare || groups >= 16;
  return lines.pixels >= group && 2 * spare <= lines.pixels;
}

// Whether a thread's group of pixels fits its registers.
bool fits(const Pairing& pairing, const Lines& lines) {
  const bool merges = lines.form == Form::kMerge;
  const Int step = std::abs(lines.pixel_step), group = group_pixels(pairing);
  if (lines.channels > kMaxChannels || step > kMaxChannels || (merges && lines.pixel_step != 1)) return false;
  const Int pixel_items = (lines.channels - 1) * std::abs(lines.channel_step) + 1;
  const Int src_bytes = (merges ? lines.channels : 1) * group * step * pairing.src_size();
  const Int dst_bytes = (lines.form == Form::kSplit ? 1 : lines.channels) * group * pairing.dst_size();
  return pixel_items <= step && std::max(src_bytes, dst_bytes) <= kMaxGroupBytes;
}

std::optional<Lines> read_as(const Pairing& pairing, Form form, Int pixel_axis, Int channel_axis) {
  const Axes& axes = pairing.axes;
  const Axis pixels = axes[pixel_axis], channels = channel_axis == kNoAxis ? kUnitAxis : axes[channel_axis];
  const Int size = pairing.src_size();
  const Int channel_step = form == Form::kMerge ? 0 : channels.src / size;
  const Int plane_stride = form == Form::kPick ? 0 : form == Form::kSplit ? channels.dst : channels.src;
  Lines lines{form, channels.extent, pixels.src / size, channel_step, pixels.extent, plane_stride, {}};
  if (!fits(pairing, lines) || !fills_groups(lines, group_pixels(pairing))) return {};
  for (Int n = 0; n < axes.size(); ++n) {
    if (n != pixel_axis && n != channel_axis) lines.outer.push(axes[n]);
  }
  lines.outer = merge(lines.outer);
  return lines;
}

}  // namespace

std::optional<Lines> find_lines(const Pairing& pairing) {
  const Axes& axes = pairing.axes;
  if (axes.size() > 1 && axes[1].dst == axes[0].extent * axes[0].dst) {
    for (const Form form : {Form::kPick, Form::kMerge}) {
      if (auto lines = read_as(pairing, form, 1, 0)) return lines;
    }
  }
  for (Int n = 1; n < axes.size(); ++n) {
    if (std::abs(axes[n].src) != pairing.src_size()) continue;
    if (auto lines = read_as(pairing, Form::kSplit, 0, n)) return lines;
  }
  return read_as(pairing, Form::kPick, 0, kNoAxis);
}

bool plan_channels(Program& program, const Pairing& pairing, const Lines& lines) {
  const Int size = pairing.dst_size();
  const Kernel kernel =
      nearest<Channels>(kStandardRank, lines.outer.size(), pairing.bits(), pairing.kernel_src(size),
                        pairing.kernel_dst(size), lines.form, lines.channels, lines.pixel_step, lines.channel_step);
  if (!kernel) return false;
  const Int line_groups = ceil_div(lines.pixels, group_pixels(pairing)), groups = line_groups * count(lines.outer);
  const Int blocks = ceil_div(groups, kernel.per_block());
  return program.launch<Channels>(kernel, blocks, {pairing.dst, pairing.src}, [&](auto& p) {
    set(p.groups, groups);
    set_divisor(p.line_groups, line_groups);
    set(p.line_pixels, lines.pixels);
    set(p.plane_stride, lines.plane_stride);
    set_span(p.span, pairing.src_span());
    set_axes(p.rank, p.axes, lines.outer);
  });
}

}  // namespace stridegen::host
