// The boundary between a kernel and the model's runtime. It is type-erased and purely
// virtual, so a kernel compiles quickly and links against nothing.
#pragma once

#include <stdint.h>

// The model's own accesses must not be mistaken for the kernel's: see api/hooks.h.
#define ASCEND_MODEL_FN __attribute__((no_sanitize("thread"))) inline

struct dim3 {
  uint32_t x, y, z;
  ASCEND_MODEL_FN constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1)
      : x(x), y(y), z(z) {}
};

namespace ascend_model {

enum class Pipe : uint8_t { kS, kV, kMte2, kMte3 };
enum class Position : uint8_t { kVecIn, kVecOut, kVecCalc };
enum class Direction : uint8_t { kOut, kIn };  // in the order of DataCopyMVType

enum class Type : uint8_t {
  kBool, kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64, kUint64,
  kHalf, kBfloat16, kFloat, kDouble, kComplex32, kComplex64, kUnsupported,
};

// An API call and the place in the kernel that made it.
struct Call {
  const char* name;
  const char* file;  // null if unknown
  int line;
};

constexpr int32_t kNoHandle = -1;

struct Local {
  int32_t buffer = kNoHandle;
  uint64_t offset = 0;  // bytes from the start of the buffer
};

struct Global {
  uintptr_t base = 0;
  uint64_t offset = 0;           // bytes; wraps, as pointer arithmetic does
  uint64_t declared = UINT64_MAX;  // bytes, if SetGlobalBuffer was given a length
};

struct Event {
  Pipe from, to;
};

// Rows of a DMA or UB copy. The unit of each field depends on the call.
struct Rows {
  int64_t count, length, src_gap, dst_gap;
};

struct PaddedCopy {
  Type type;
  bool compact;
  Rows rows;
  uint32_t reserved;
};

struct Padding {
  bool has_value;
  uint32_t left, right;  // elements
  const void* value;
};

struct Loop {
  uint64_t size, src_stride, dst_stride;
};

constexpr int kMaxNdDims = 5;

struct NdCopy {
  Type type;
  int dims;
  Loop loops[kMaxNdDims];  // innermost first, in elements
  uint32_t left_padding[kMaxNdDims], right_padding[kMaxNdDims];
  const void* constant;
};

struct Divisor {
  uint64_t magic, shift;
};

class Machine;

// The kernel's thread-local state, which the runtime sets.
struct ThreadVariables {
  Machine** machine;
  dim3 *thread_idx, *block_dim, *block_idx, *grid_dim;
};

// One vector core. A broken rule leaves any method by an exception that the launcher
// catches; kernels are built without exceptions, so their frames are simply dropped.
class Machine {
 public:
  virtual void start_block(int entry_arguments, const ThreadVariables&) = 0;
  virtual void bad_static_initializer(const Call&) = 0;

  // One of these precedes every API call. They name it for a trap's message, and check
  // that it is made outside, or inside, a SIMT function.
  virtual void begin_core_call(const Call&) = 0;
  virtual void begin_thread_call(const Call&) = 0;

  virtual int64_t block_index() = 0;
  virtual int64_t block_count() = 0;
  virtual bool tiling_key_is(uint64_t key) = 0;

  virtual void open_pipe(void* pipe) = 0;
  virtual void close_pipe() = 0;
  virtual void* current_pipe() = 0;
  virtual int32_t init_scratch(int32_t handle, uint32_t bytes) = 0;
  virtual Local get_scratch(int32_t handle) = 0;
  virtual int32_t init_queue(int32_t handle, Position, Event, int depth, int buffers,
                             uint32_t bytes) = 0;
  virtual Local allocate(int32_t queue) = 0;
  virtual void enqueue(int32_t queue, Local) = 0;
  virtual Local dequeue(int32_t queue) = 0;
  virtual void release(int32_t queue, Local) = 0;

  virtual void set_flag(Event, int32_t id) = 0;
  virtual void wait_flag(Event, int32_t id) = 0;
  virtual void barrier(Pipe) = 0;
  virtual void barrier_all() = 0;

  virtual void read_global(const Global&, void* value, uint64_t bytes) = 0;
  virtual void read_local(Local, void* value, uint64_t bytes) = 0;
  virtual void write_local(Local, const void* value, uint64_t bytes) = 0;
  virtual uintptr_t local_address(Local) = 0;

  virtual void copy_in(Local, const Global&, const PaddedCopy&, const Padding&) = 0;
  virtual void copy_out(const Global&, Local, const PaddedCopy&) = 0;
  virtual void copy_nd(Local, const Global&, const NdCopy&) = 0;
  virtual void refresh_nd_cache() = 0;
  virtual void set_loop_mode(Direction, const Loop& inner, const Loop& outer) = 0;
  virtual void reset_loop_mode(Direction) = 0;
  virtual void set_atomic_add(Type) = 0;
  virtual void disable_atomic() = 0;

  virtual void copy_local(Local dst, Local src, const Rows&) = 0;
  virtual void gather(Local dst, Local src, Local offsets, uint32_t base,
                      uint32_t count, Type) = 0;
  virtual void duplicate(Local, const void* value, int32_t count, Type) = 0;

  virtual void check_simt_pointer(int position, uintptr_t address, bool to_const) = 0;
  virtual void run_threads(dim3 threads, void (*body)(void*), void* closure) = 0;
  virtual void enter_simt_function(const Call&, uint32_t launch_bound) = 0;
  virtual Divisor make_divisor(uint64_t d, int bits) = 0;
  virtual uint64_t divide(uint64_t n, Divisor, int bits) = 0;
  // Leaves the previous contents of `address` in `value`.
  virtual void atomic_add(uintptr_t address, void* value, Type) = 0;

  // Reported by compiler instrumentation, before the kernel does it.
  virtual void pointer_access(uintptr_t address, uint64_t bytes, uint64_t alignment,
                              bool is_write) = 0;
  virtual void bad_arithmetic(const Call&, const char* problem) = 0;
  virtual void bad_array_index(const Call&, int64_t index) = 0;

 protected:
  ~Machine() = default;
};

// Runs one block of a kernel.
using BlockEntry = void (*)(Machine*, uint8_t* const* arguments);

}  // namespace ascend_model
