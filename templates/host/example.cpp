// Runs each op on the GPU and checks it against plain loops. Exits with 1 if any is wrong.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "stridegen/stridegen.h"

namespace {

namespace sg = stridegen;
using Shape = std::vector<std::int64_t>;

constexpr int kRows = 200, kColumns = 96;

void require(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

template <typename T> class DeviceVector {
 public:
  explicit DeviceVector(const std::vector<T>& items) : size_(items.size()) {
    require(cudaMalloc(&data_, size_ * sizeof(T)));
    require(cudaMemcpy(data_, items.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceVector(const DeviceVector&) = delete;
  ~DeviceVector() { cudaFree(data_); }

  T* data() const { return static_cast<T*>(data_); }
  // Waits for the stream: cudaMemcpy follows the work of every blocking one.
  std::vector<T> read() const {
    std::vector<T> items(size_);
    require(cudaMemcpy(items.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return items;
  }

 private:
  void* data_ = nullptr;
  std::size_t size_;
};

// A dense float32 matrix on the device, whose items start as value(row, column).
struct Matrix {
  template <typename Value>
  Matrix(int rows, int columns, Value value) : shape{rows, columns}, items(tabulate(value)) {}
  Matrix(int rows, int columns) : Matrix(rows, columns, [](int, int) { return -1; }) {}

  sg::View view() const { return {items.data(), sg::DType::kFloat32, 2, shape.data()}; }

  template <typename Value> std::vector<float> tabulate(Value value) const {
    std::vector<float> table;
    for (int row = 0; row < shape[0]; ++row) {
      for (int column = 0; column < shape[1]; ++column) table.push_back(float(value(row, column)));
    }
    return table;
  }

  Shape shape;
  DeviceVector<float> items;
};

int numbered(int row, int column) { return row * kColumns + column; }

template <typename Value> bool check(const char* what, const sg::Status& status, const Matrix& result, Value expected) {
  const bool is_right = status.ok() && result.items.read() == result.tabulate(expected);
  std::printf("%-15s %s\n", what, !status.ok() ? status.message() : is_right ? "right" : "WRONG");
  return is_right;
}

bool transposes(const Matrix& x, cudaStream_t stream) {
  const Matrix out(kColumns, kRows);
  const Shape strides{1, kColumns};
  const sg::ConstView transposed{x.items.data(), sg::DType::kFloat32, 2, out.shape.data(), strides.data()};
  return check("contiguous", sg::contiguous(out.view(), transposed, stream), out,
               [](int row, int column) { return numbered(column, row); });
}

bool broadcasts(const Matrix& x, cudaStream_t stream) {
  const Matrix out(kRows, kColumns);
  const sg::ConstView first_row{x.items.data(), sg::DType::kFloat32, 1, &x.shape[1]};
  return check("copy", sg::copy(out.view(), first_row, stream), out, [](int, int column) { return column; });
}

bool fills(cudaStream_t stream) {
  const Matrix out(kRows, kColumns);
  const float value = 2.5f;
  return check("fill", sg::fill(out.view(), &value, stream), out, [&](int, int) { return value; });
}

// x[1::2, ::-1]
bool slices(const Matrix& x, cudaStream_t stream) {
  const Matrix out(kRows / 2, kColumns);
  const Shape begin{1, 0}, end{0, 0}, steps{2, -1};
  sg::Slice slice{2, begin.data(), end.data(), steps.data()};
  slice.begin_mask = 0b10;
  slice.end_mask = 0b11;
  return check("strided_slice", sg::strided_slice(out.view(), x.view(), slice, stream), out,
               [](int row, int column) { return numbered(1 + 2 * row, kColumns - 1 - column); });
}

bool tiles(const Matrix& x, cudaStream_t stream) {
  const Matrix out(2 * kRows, 3 * kColumns);
  const Shape reps{2, 3};
  return check("tile", sg::tile(out.view(), x.view(), reps.data(), 2, stream), out,
               [](int row, int column) { return numbered(row % kRows, column % kColumns); });
}

// The last index is out of range: its row becomes zeros, and the record says so.
bool gathers(const Matrix& x, cudaStream_t stream) {
  const DeviceVector<std::int32_t> picks({7, -1, kRows});
  const DeviceVector<sg::FaultRecord> fault(std::vector<sg::FaultRecord>(1));
  const Shape shape{3, 1};
  const sg::ConstView indices{picks.data(), sg::DType::kInt32, 2, shape.data()};
  const Matrix out(3, kColumns);
  const sg::Status status = sg::gather_nd(out.view(), x.view(), indices, {sg::OnBadIndex::kReport, fault.data()}, stream);
  const bool is_right = check("gather_nd", status, out,
                              [](int row, int column) { return row == 2 ? 0 : numbered(row ? kRows - 1 : 7, column); });
  const sg::Status bounds = sg::check_bounds(fault.read()[0]);
  std::printf("%-15s %s\n", "check_bounds", bounds.message());
  return is_right && bounds.code == sg::Code::kBadIndex;
}

// Adds the even rows of x into row 0, and the odd ones into row 1.
bool scatters(const Matrix& x, cudaStream_t stream) {
  std::vector<std::int32_t> parities;
  for (int row = 0; row < kRows; ++row) parities.push_back(row % 2);
  const DeviceVector<std::int32_t> targets(parities);
  const Shape shape{kRows, 1};
  const sg::ConstView indices{targets.data(), sg::DType::kInt32, 2, shape.data()};
  const Matrix sums(2, kColumns, [](int, int) { return 0; });
  const sg::Status status = sg::scatter_nd_add(sums.view(), indices, x.view(), {sg::OnBadIndex::kDrop}, stream);
  return check("scatter_nd_add", status, sums, [](int parity, int column) {
    int sum = 0;
    for (int row = parity; row < kRows; row += 2) sum += numbered(row, column);
    return sum;
  });
}

}  // namespace

int main() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream));
  const Matrix x(kRows, kColumns, numbered);
  int failures = 0;
  for (const auto op : {transposes, broadcasts, slices, tiles, gathers, scatters}) failures += !op(x, stream);
  failures += !fills(stream);
  require(cudaStreamDestroy(stream));
  return failures ? 1 : 0;
}
