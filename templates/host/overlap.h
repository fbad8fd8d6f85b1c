// Whether arrays share bytes. Exact and cheap for the layouts that slicing gives; the
// general problem is NP-hard, so past a fixed effort the answer is "assume so".
#pragma once

#include "array.h"

namespace stridegen::host {

bool overlap(const Array& first, const Array& second);
bool overlaps_itself(const Array& array);

}  // namespace stridegen::host
