// One vector core, which runs the blocks of a launch in turn. It holds the scalar unit
// and the SIMT threads, and passes every other call to the part that models it.
#pragma once

#include "division.h"
#include "dma.h"
#include "host_memory.h"
#include "queues.h"
#include "vector_unit.h"

namespace ascend_model {

// Mirrored by a ctypes structure in Python.
struct Launch {
  BlockEntry entry;
  uint8_t* const* arguments;
  const Region* regions;
  int32_t argument_count;
  int32_t region_count;
  int32_t blocks;
  uint64_t ub_bytes;
  uint64_t tiling_key;
  bool has_tiling_key;
};

struct WrongArgumentCount {
  int expected;
};

class Core final : public Machine {
 public:
  explicit Core(const Launch& launch)
      : launch_(launch), gm_(launch.regions, launch.region_count, races_),
        ub_(launch.ub_bytes, races_), host_(launch.entry) {}

  ~Core() {
    if (host_.variables.machine) *host_.variables.machine = nullptr;
  }

  const Origin& origin() const { return origin_; }

  void run() {
    host_.set_stack_top(uintptr_t(__builtin_frame_address(0)));
    for (origin_.block = 0; origin_.block < launch_.blocks; ++origin_.block) {
      launch_.entry(this, launch_.arguments);
      end_block();
    }
  }

  void start_block(int entry_arguments, const ThreadVariables& variables) override {
    host_.variables = variables;
    if (entry_arguments != launch_.argument_count) throw WrongArgumentCount{entry_arguments};
    key_tested_ = key_matched_ = false;
  }

  void bad_static_initializer(const Call& call) override {
    origin_.call = call;
    trap(Rule::kUnsupported, "this call initializes a global; make it inside the kernel");
  }

  void begin_core_call(const Call& call) override {
    origin_.call = call;
    if (origin_.in_simt())
      trap(Rule::kSimt, "this call is not allowed inside a SIMT function");
  }

  void begin_thread_call(const Call& call) override {
    origin_.call = call;
    if (!origin_.in_simt())
      trap(Rule::kSimt, "this call is allowed only inside a SIMT function");
  }

  int64_t block_index() override { return origin_.block; }
  int64_t block_count() override { return launch_.blocks; }

  bool tiling_key_is(uint64_t key) override {
    if (!launch_.has_tiling_key)
      trap(Rule::kRange, "the kernel tests for key %" PRIu64 ", but the launch has no "
           "tiling key", key);
    key_tested_ = true;
    key_matched_ |= key == launch_.tiling_key;
    return key == launch_.tiling_key;
  }

  // Buffers and queues.

  void open_pipe(void* pipe) override {
    if (pipe_) trap(Rule::kCapacity, "a second TPipe is made while the first is alive");
    pipe_ = pipe;
  }

  void close_pipe() override {
    pipes_.barrier_all();
    queues_.clear();
    ub_.clear();
    pipe_ = nullptr;
  }

  void* current_pipe() override {
    if (!pipe_) trap(Rule::kQueue, "no TPipe is alive; declare one inside the kernel");
    return pipe_;
  }

  int32_t init_scratch(int32_t handle, uint32_t bytes) override {
    current_pipe();
    if (ub_.find(handle)) trap(Rule::kQueue, "the TBuf already has its buffer");
    return ub_.add_buffer(Position::kVecCalc, bytes);
  }

  Local get_scratch(int32_t handle) override {
    if (!ub_.find(handle))
      trap(Rule::kQueue, "the TBuf has no buffer; call InitBuffer on a live TPipe first");
    return {handle, 0};
  }

  int32_t init_queue(int32_t handle, Position position, Event handover, int depth,
                     int buffers, uint32_t bytes) override {
    current_pipe();
    if (queues_.exists(handle)) trap(Rule::kQueue, "the queue already has its buffers");
    return queues_.add(position, handover, depth, buffers, bytes);
  }

  Local allocate(int32_t queue) override { return queues_.allocate(queue); }
  void enqueue(int32_t queue, Local tensor) override { queues_.enqueue(queue, tensor); }
  Local dequeue(int32_t queue) override { return queues_.dequeue(queue); }
  void release(int32_t queue, Local tensor) override { queues_.release(queue, tensor); }

  void set_flag(Event event, int32_t id) override { pipes_.set_flag(event, id); }
  void wait_flag(Event event, int32_t id) override { pipes_.wait_flag(event, id); }
  void barrier(Pipe pipe) override { pipes_.barrier(pipe); }
  void barrier_all() override { pipes_.barrier_all(); }

  // Pipe S.

  void read_global(const Global& at, void* value, uint64_t bytes) override {
    const Tensor& tensor = gm_.resolve(at, bytes, Access::kRead);
    races_.begin_operation(Pipe::kS);
    memcpy(value, gm_.touch(tensor, at.base + at.offset, bytes, Access::kRead), bytes);
  }

  void read_local(Local at, void* value, uint64_t bytes) override {
    memcpy(value, scalar_operand(at, bytes).read(0, bytes), bytes);
  }

  void write_local(Local at, const void* value, uint64_t bytes) override {
    memcpy(scalar_operand(at, bytes).write(0, bytes), value, bytes);
  }

  uintptr_t local_address(Local at) override { return ub_.address_of(at); }

  // Pipes MTE2, MTE3 and V.

  void copy_in(Local dst, const Global& src, const PaddedCopy& copy,
               const Padding& padding) override {
    dma_.copy_in(dst, src, copy, padding);
  }
  void copy_out(const Global& dst, Local src, const PaddedCopy& copy) override {
    dma_.copy_out(dst, src, copy);
  }
  void copy_nd(Local dst, const Global& src, const NdCopy& copy) override {
    dma_.copy_nd(dst, src, copy);
  }
  void refresh_nd_cache() override { dma_.refresh_nd_cache(); }
  void set_loop_mode(Direction direction, const Loop& inner, const Loop& outer) override {
    dma_.set_loop_mode(direction, inner, outer);
  }
  void reset_loop_mode(Direction direction) override { dma_.reset_loop_mode(direction); }
  void set_atomic_add(Type type) override { dma_.set_atomic_add(type); }
  void disable_atomic() override { dma_.disable_atomic(); }

  void copy_local(Local dst, Local src, const Rows& rows) override {
    vector_.copy(dst, src, rows);
  }
  void gather(Local dst, Local src, Local offsets, uint32_t base, uint32_t count,
              Type type) override {
    vector_.gather(dst, src, offsets, base, count, type);
  }
  void duplicate(Local dst, const void* value, int32_t count, Type type) override {
    vector_.duplicate(dst, value, count, type);
  }

  // SIMT. All threads of a call are one operation on pipe V.

  void check_simt_pointer(int position, uintptr_t address, bool to_const) override {
    if (host_.is_local(address))
      trap(Rule::kSimt, "argument %d points to a local variable; pass its value", position);
    if (ub_.holds(address) && !to_const)
      trap(Rule::kSimt, "argument %d points to UB, which threads may only read; pass a "
           "pointer to const", position);
  }

  void run_threads(dim3 shape, void (*body)(void*), void* closure) override {
    const __uint128_t threads = __uint128_t(shape.x) * shape.y * shape.z;
    if (threads < 1 || threads > kMaxThreads)
      trap(Rule::kSimt, "dim3(%u, %u, %u) is not 1..%u threads", shape.x, shape.y, shape.z,
           kMaxThreads);
    threads_ = uint32_t(threads);
    ub_.reserve_simt_cache();
    *host_.variables.block_dim = shape;
    *host_.variables.block_idx = dim3(origin_.block, 0, 0);
    *host_.variables.grid_dim = dim3(launch_.blocks);
    // The threads may not see the locals of the code that launched them.
    const uintptr_t top = host_.set_stack_top(uintptr_t(__builtin_frame_address(0)));
    races_.begin_operation(Pipe::kV);
    origin_.thread = 0;
    for (uint32_t z = 0; z < shape.z; ++z)
      for (uint32_t y = 0; y < shape.y; ++y)
        for (uint32_t x = 0; x < shape.x; ++x, ++origin_.thread) {
          *host_.variables.thread_idx = dim3(x, y, z);
          run_thread(body, closure);
        }
    origin_.thread = Origin::kNoThread;
    host_.set_stack_top(top);
  }

  void enter_simt_function(const Call& function, uint32_t launch_bound) override {
    origin_.call = function;
    if (!origin_.in_simt() || simt_function_.name)
      trap(Rule::kSimt, "a __simt_vf__ function may be started only by asc_vf_call");
    if (threads_ > launch_bound)
      trap(Rule::kSimt, "asc_vf_call starts %u threads, but the launch bound is %u",
           threads_, launch_bound);
    simt_function_ = function;
  }

  Divisor make_divisor(uint64_t d, int bits) override { return divisor_for(d, bits); }

  uint64_t divide(uint64_t n, Divisor divisor, int bits) override {
    return divide_by(n, divisor, bits);
  }

  void atomic_add(uintptr_t address, void* value, Type type) override {
    const uint64_t bytes = size_of(type);
    const Tensor& tensor = gm_.resolve(address, bytes, Access::kAdd);
    check_aligned(tensor, address, bytes);
    uint8_t* sum = gm_.touch(tensor, address, bytes, Access::kAdd);
    uint64_t before;
    memcpy(&before, sum, bytes);
    add_elements(type, sum, static_cast<const uint8_t*>(value), bytes);
    // The hardware's result is unreliable for the 16-bit floats, so theirs is a NaN.
    if (bytes == 2) before = UINT64_MAX;
    memcpy(value, &before, bytes);
  }

  // What the compiler's instrumentation reports.

  void pointer_access(uintptr_t address, uint64_t bytes, uint64_t alignment,
                      bool is_write) override {
    if (host_.is_local(address) || bytes == 0) return;
    const Access access = is_write ? Access::kWrite : Access::kRead;
    origin_.call = origin_.in_simt() ? simt_function_ : kPointerAccess;
    if (!origin_.call.name) report_unmarked_function();
    if (const Tensor* tensor = gm_.find(address, bytes, access)) {
      check_aligned(*tensor, address, alignment);
      if (!origin_.in_simt()) {
        if (is_write)
          trap(Rule::kUnsupported, "scalar code writes byte %" PRIu64 " of %s, which would "
               "stay in a cache; write GM by DataCopyPad or from a SIMT function",
               uint64_t(address - tensor->begin), tensor->name);
        races_.begin_operation(Pipe::kS);
      }
      gm_.touch(*tensor, address, bytes, access);
    } else if (host_.is_thread_variable(address)) {
      if (is_write || !origin_.in_simt())
        trap(Rule::kSimt, "threadIdx, blockDim, blockIdx and gridDim may only be read, "
             "and only inside a SIMT function");
    } else if (ub_.holds(address) && origin_.in_simt()) {
      if (is_write) trap(Rule::kSimt, "a SIMT function may read UB, but not write it");
      ub_.operand("the element", ub_.locate(address), bytes).read(0, bytes);
    } else if (ub_.holds(address)) {
      const Operand operand = scalar_operand(ub_.locate(address), bytes);
      is_write ? operand.write(0, bytes) : operand.read(0, bytes);
    } else if (!host_.is_constant(address)) {
      gm_.report_stray(address, bytes, access);
    } else if (is_write) {
      trap(Rule::kUnsupported, "writes a static variable, but those must be constant");
    }
  }

  void bad_arithmetic(const Call& call, const char* problem) override {
    origin_.call = call;
    trap(Rule::kRange, "%s", problem);
  }

  void bad_array_index(const Call& call, int64_t index) override {
    origin_.call = call;
    trap(Rule::kBounds, "index %" PRId64 " lies outside the array", index);
  }

 private:
  static constexpr uint32_t kMaxThreads = 2048;
  static constexpr Call kPointerAccess{"pointer access", nullptr, 0};

  static void check_aligned(const Tensor& tensor, uintptr_t address, uint64_t alignment) {
    if (address & (alignment - 1))
      trap(Rule::kAlignment, "byte %" PRIu64 " of %s is accessed through a pointer whose "
           "address must be a multiple of %" PRIu64,
           uint64_t(address - tensor.begin), tensor.name, alignment);
  }

  Operand scalar_operand(Local at, uint64_t bytes) {
    races_.begin_operation(Pipe::kS);
    return ub_.operand("the element", at, bytes);
  }

  void run_thread(void (*body)(void*), void* closure) {
    races_.origin_changed();
    simt_function_ = {};
    body(closure);
    if (!simt_function_.name) report_unmarked_function();
  }

  [[noreturn]] void report_unmarked_function() {
    origin_.call = {"asc_vf_call", nullptr, 0};
    trap(Rule::kSimt, "the function is not declared __simt_vf__");
  }

  void end_block() {
    origin_.call = {"kernel exit", nullptr, 0};
    if (key_tested_ && !key_matched_)
      trap(Rule::kRange, "the tiling key is %" PRIu64 ", which no TILING_KEY_IS names",
           launch_.tiling_key);
    dma_.end_block();
    pipes_.check_exit();
    close_pipe();
  }

  const Launch launch_;
  Origin origin_{{"launch", nullptr, 0}, 0, Origin::kNoThread};
  Pipes pipes_;
  RaceDetector races_{pipes_, origin_};
  GlobalMemory gm_;
  UnifiedBuffer ub_;
  HostMemory host_;
  Queues queues_{ub_, pipes_};
  Dma dma_{gm_, ub_, races_};
  VectorUnit vector_{ub_, races_};
  void* pipe_ = nullptr;  // the kernel's TPipe
  bool key_tested_ = false, key_matched_ = false;
  uint32_t threads_ = 0;
  Call simt_function_{};  // the one that the current thread has entered
};

}  // namespace ascend_model
