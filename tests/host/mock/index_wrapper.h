// C names for the entry points that the benchmark's wrapper leaves out.
#include "stridegen/stridegen.h"

namespace sg = stridegen;

extern "C" {

void stridegen_gather_nd(sg::Status* status, const sg::View* out, const sg::View* x, const sg::View* indices,
                         sg::OnBadIndex on_bad_index, sg::FaultRecord* fault, int batch_dims, sg::Stream stream) {
  *status = sg::gather_nd(*out, *x, *indices, {on_bad_index, fault, batch_dims}, stream);
}

void stridegen_scatter_nd(sg::Status* status, const sg::View* x, const sg::View* indices, const sg::View* updates,
                          sg::Reduction reduction, sg::OnBadIndex on_bad_index, sg::FaultRecord* fault,
                          int deterministic, sg::Stream stream) {
  *status = sg::scatter_nd(*x, *indices, *updates, reduction, {on_bad_index, fault, deterministic != 0}, stream);
}

void stridegen_check_bounds(sg::Status* status, const sg::FaultRecord* record) { *status = sg::check_bounds(*record); }

}  // extern "C"
