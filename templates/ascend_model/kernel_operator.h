// A strict CPU model of the arch35 Ascend C subset: see docs/ascend-model.md.
// A name outside the subset is left undeclared, so that using it does not compile.
#pragma once

#include "api/buffers.h"
#include "api/copies.h"
#include "api/division.h"
#include "api/entry.h"
#include "api/hooks.h"
#include "api/ordering.h"
#include "api/tensors.h"
#include "api/types.h"
#include "api/vector.h"
