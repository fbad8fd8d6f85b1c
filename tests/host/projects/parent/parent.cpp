// Calls three folders from one source file, and prints what each did.
#include <cuda_runtime_api.h>
#include <fetched/fetched.h>
#include <installed/installed.h>
#include <stridegen/stridegen.h>

#include <cstdio>

namespace {

struct Data {
  float x[3][2] = {{0, 1}, {2, 3}, {4, 5}};
  std::int32_t rows[2] = {2, -3};
  float out[2][2] = {};
};

// The folders' functions are found through the types of their arguments.
template <typename View, typename Options> void try_folder(const char* name) {
  Data host;
  void* memory = nullptr;
  const bool has_gpu = cudaMalloc(&memory, sizeof(Data)) == cudaSuccess;
  if (has_gpu) cudaMemcpy(memory, &host, sizeof(Data), cudaMemcpyHostToDevice);
  Data* device = has_gpu ? static_cast<Data*>(memory) : &host;  // without one, the launch is refused

  using DType = decltype(View::dtype);
  const std::int64_t x_shape[] = {3, 2}, rows_shape[] = {2, 1}, out_shape[] = {2, 2};
  const View x{device->x, DType::kFloat32, 2, x_shape}, rows{device->rows, DType::kInt32, 2, rows_shape};
  const View out{device->out, DType::kFloat32, 2, out_shape};
  Options options;
  options.on_bad_index = decltype(options.on_bad_index)::kDrop;
  const auto gathered = gather_nd(out, x, rows, options, nullptr);
  if (has_gpu) cudaMemcpy(&host, memory, sizeof(Data), cudaMemcpyDeviceToHost);
  cudaFree(memory);
  std::printf("%s: gather_nd %d, %g %g %g %g; copy %d\n", name, int(gathered.code), host.out[0][0], host.out[0][1],
              host.out[1][0], host.out[1][1], int(copy(out, out, nullptr).code));
}

}  // namespace

void try_folders() {
  try_folder<stridegen::View, stridegen::GatherOptions>("stridegen");
  try_folder<fetched::View, fetched::GatherOptions>("fetched");
  try_folder<installed::View, installed::GatherOptions>("installed");
}
