// The kernel that accelerate() registers over PyTorch's. It hands most calls straight back, and
// takes the GIL only for one that is worth serving. It is compiled against the installed PyTorch.
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/cat_ops.h>
#include <ATen/ops/constant_pad_nd_ops.h>
#include <ATen/ops/copy_ops.h>
#include <ATen/ops/roll_ops.h>
#include <c10/core/DeviceGuard.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/utils/pybind.h>

#include <atomic>
#include <deque>
#include <map>
#include <variant>

#include "screen.h"

// PyTorch's kernels of the ops that models call most. One that this build lacks is null.
namespace at {
namespace cpu {
[[gnu::weak]] TORCH_API _ops::cat::schema cat;
[[gnu::weak]] TORCH_API _ops::roll::schema roll_symint;
}
namespace cuda {
[[gnu::weak]] TORCH_API _ops::cat::schema cat;
[[gnu::weak]] TORCH_API _ops::roll::schema roll_symint;
}
namespace compositeexplicitautograd {
[[gnu::weak]] TORCH_API _ops::copy_::schema copy_;
[[gnu::weak]] TORCH_API _ops::constant_pad_nd::schema constant_pad_nd_symint;
}
}  // namespace at

namespace stridegen::dropin {
namespace {

namespace py = pybind11;

enum Reason { kSmall, kEmpty, kDevices, kNotPlain, kOverlap, kDense, kCast, kReasons };
constexpr const char* kReasonTexts[kReasons] = {
    "too small", "empty", "on several devices", "not a plain tensor", "overlap", "dense copy", "a cast that could differ",
};

struct Gate {
  Gate(int number, c10::OperatorHandle op, Measure measure)
      : number(number), op(op), measure(measure), arguments(op.schema().arguments().size()), writes(op.schema().is_mutable()) {}

  const int number;
  const c10::OperatorHandle op;
  const Measure measure;
  const std::size_t arguments;
  const bool writes;  // to its first argument
  std::atomic<const c10::SafeKernelFunction*> original = nullptr;
  std::atomic<double> min_bytes = 0;
  std::atomic<std::uint64_t> screened[kReasons] = {};

  // The GIL guards the rest.
  std::string covered;  // the op's registrations when `original` was looked up
  std::optional<c10::RegistrationHandleRAII> registration;
  std::uint64_t calls = 0, bytes = 0;
  std::map<std::string, std::uint64_t> declined;
};

// Nothing here is ever freed: a thread may still be in a kernel that another has withdrawn.
std::deque<Gate>& gates = *new std::deque<Gate>;
py::handle serve;
std::atomic<c10::DispatchKey> device_key = c10::DispatchKey::Undefined;
bool casts_alike[c10::NumScalarTypes][c10::NumScalarTypes];
thread_local bool is_serving = false;

// A translation's own calls into PyTorch reach its kernels unseen by autograd, version
// counters, autocast, modes and the gates.
class Serving {
 public:
  explicit Serving(c10::Device device) : device_(device) {
    is_serving = true;
    Functions::set_disabled_state(at::impl::ALL_DISABLED);
  }
  ~Serving() {
    Functions::set_disabled_state(functions_);
    is_serving = false;
  }

 private:
  using Functions = at::impl::PythonTorchFunctionTLS;
  using Keys = c10::DispatchKeySet;
  const c10::DeviceGuard device_;
  const at::impl::TorchFunctionDisabledState functions_ = Functions::get_disabled_state();
  const c10::impl::ExcludeDispatchKeyGuard above_{Keys(Keys::FULL) - Keys(Keys::FULL_AFTER, c10::DispatchKey::Python)};
};

// The device of a call that Python is to see, or why it is not.
std::variant<c10::Device, Reason> screen(const Gate& gate, Arguments arguments, double bytes, double min_bytes) {
  if (bytes < min_bytes) return kSmall;
  if (!bytes) return kEmpty;
  std::optional<c10::Device> device;
  const auto is_with_the_first = [&](const at::Tensor& x) { return x.device() == (device ? *device : device.emplace(x.device())); };
  if (!all_tensors(arguments, is_with_the_first)) return kDevices;
  if (!all_tensors(arguments, [](const at::Tensor& x) { return is_plain(x, device_key) && has_its_memory(x); })) return kNotPlain;
  if (gate.measure == Measure::kCopy) {
    const at::Tensor &dst = arguments[0].toTensor(), &src = arguments[1].toTensor();
    if (min_bytes && is_dense_copy(dst, src)) return kDense;
    if (src.dtype() != dst.dtype() && !casts_alike[int(src.scalar_type())][int(dst.scalar_type())]) return kCast;
  }
  if (gate.writes && first_may_overlap(arguments)) return kOverlap;
  return *device;
}

py::tuple to_python(Arguments values);

py::object to_python(const c10::IValue& value) {
  if (value.isTensor()) return py::cast(value.toTensor());
  if (value.isList()) return to_python(value.toListRef());
  if (value.isBool()) return py::bool_(value.toBool());
  if (value.isInt()) return py::int_(value.toInt());
  if (value.isDouble()) return py::float_(value.toDouble());
  if (value.isString()) return py::str(value.toStringRef());
  if (value.isComplexDouble()) return py::reinterpret_steal<py::object>(PyComplex_FromDoubles(value.toComplexDouble().real(), value.toComplexDouble().imag()));
  return py::none();
}

py::tuple to_python(Arguments values) {
  py::tuple converted(values.size());
  for (std::size_t n = 0; n < values.size(); ++n) converted[n] = to_python(values[n]);
  return converted;
}

// Undefined if the call is handed back.
at::Tensor try_to_serve(Gate& gate, Arguments arguments) {
  const double bytes = bytes_moved(gate.measure, arguments), min_bytes = gate.min_bytes;
  const auto verdict = screen(gate, arguments, bytes, min_bytes);
  if (const Reason* reason = std::get_if<Reason>(&verdict)) {
    gate.screened[*reason].fetch_add(1, std::memory_order_relaxed);
    return {};
  }
  const c10::Device device = std::get<c10::Device>(verdict);
  const py::gil_scoped_acquire locked;
  const Serving serving(device);
  const py::object result = serve(gate.number, int(device.index()), min_bytes == 0, to_python(arguments));
  if (py::isinstance<py::str>(result)) {
    ++gate.declined[result.cast<std::string>()];
    return {};
  }
  gate.calls += 1, gate.bytes += std::uint64_t(bytes);
  return result.cast<at::Tensor>();
}

// A function and not a functor: the dispatcher rewrites a kernel's code and state one after the
// other, with no lock, and a thread that reads between the two must find a pair that works.
void kernel(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  Gate& gate = *std::find_if(gates.begin(), gates.end(), [&](const Gate& each) { return each.op == op; });
  at::Tensor result = is_serving ? at::Tensor() : try_to_serve(gate, torch::jit::last(*stack, gate.arguments));
  if (!result.defined()) return gate.original.load()->callBoxed(op, keys, stack);
  torch::jit::drop(*stack, gate.arguments);
  stack->emplace_back(std::move(result));
}

// Boxing a tensor takes the GIL, so a small call of a frequent op goes straight to PyTorch's
// kernel. Its first argument must be what it moves, and no two such ops may share a signature.
template <typename Result, typename First, typename... Rest> struct Unboxed {
  static inline Gate* gate;
  static inline Result (*original)(First, Rest...);

  static Result call(c10::DispatchKeySet keys, First first, Rest... rest) {
    if (!is_serving && bytes_of(first) < gate->min_bytes) {
      gate->screened[kSmall].fetch_add(1, std::memory_order_relaxed);
      return original(first, rest...);
    }
    using Boxing = c10::impl::BoxedKernelWrapper<Result(First, Rest...)>;
    return Boxing::call(c10::BoxedKernel::makeFromFunction<kernel>(), gate->op, keys, first, rest...);
  }
};

c10::KernelFunction boxed_kernel() { return c10::KernelFunction::makeFromBoxedFunction<kernel>(); }

template <typename Result, typename... Arguments> c10::KernelFunction unboxed_kernel(Gate& gate, Result (*original)(Arguments...)) {
  using Kernel = Unboxed<Result, Arguments...>;
  Kernel::gate = &gate, Kernel::original = original;
  return original ? c10::KernelFunction::makeFromUnboxedFunction(TORCH_FN(Kernel::call)) : boxed_kernel();
}

bool covers_pytorchs(const Gate& gate) { return gate.original.load()->debug().find("ATen/Register") != std::string::npos; }

c10::KernelFunction kernel_for(Gate& gate) {
  namespace any_device = at::compositeexplicitautograd;
  const std::string name = covers_pytorchs(gate) ? gate.op.operator_name().name : "";
  const bool on_gpu = device_key == c10::DispatchKey::CUDA;
  if (name == "aten::copy_") return unboxed_kernel(gate, any_device::copy_);
  if (name == "aten::constant_pad_nd") return unboxed_kernel(gate, any_device::constant_pad_nd_symint);
  if (name == "aten::cat") return unboxed_kernel(gate, on_gpu ? at::cuda::cat : at::cpu::cat);
  if (name == "aten::roll") return unboxed_kernel(gate, on_gpu ? at::cuda::roll_symint : at::cpu::roll_symint);
  return boxed_kernel();
}

// A look-up leaves a token with the kernel for good, so that of PyTorch's own kernel is kept.
// Another library's may have been registered anew.
void find_original(Gate& gate, c10::DispatchKey key) {
  std::string state = c10::toString(key) + gate.op.dumpState();
  if (state == gate.covered && covers_pytorchs(gate)) return;
  gate.original = new c10::SafeKernelFunction(gate.op.getComputedKernelForDispatchKey(key));
  gate.covered = std::move(state);
}

void install(const std::string& key_name) {
  struct : c10::WarningHandler {
    void process(const c10::Warning&) override {}
  } silence;  // about overriding a kernel
  const c10::WarningUtils::WarningHandlerGuard silenced(&silence);
  const c10::DispatchKey key = device_key = c10::parseDispatchKey(key_name);
  for (Gate& gate : gates) find_original(gate, key);
  for (Gate& gate : gates) {
    gate.registration = c10::Dispatcher::singleton().registerImpl(
        gate.op.operator_name(), key, kernel_for(gate), std::nullopt, nullptr, "codegen.accelerate()");
  }
}

void withdraw() {
  for (Gate& gate : gates) gate.registration.reset();
}

// For each op: the calls served, their bytes, and the calls handed back by reason.
py::list tally() {
  py::list ops;
  for (const Gate& gate : gates) {
    py::dict back;
    for (const auto& [reason, calls] : gate.declined) back[reason.c_str()] = calls;
    for (int reason = 0; reason < kReasons; ++reason) {
      if (const std::uint64_t calls = gate.screened[reason]) back[kReasonTexts[reason]] = calls;
    }
    ops.append(py::make_tuple(gate.calls, gate.bytes, back));
  }
  return ops;
}

int number_of(py::handle dtype) { return int(reinterpret_cast<THPDtype*>(dtype.ptr())->scalar_type); }

}  // namespace

extern "C" __attribute__((visibility("default"))) void define(PyObject* empty_module) {
  auto module = py::reinterpret_borrow<py::module_>(empty_module);
  module.def("add", [](const std::string& name, const std::string& overload, int measure) {
    gates.emplace_back(gates.size(), c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), overload.c_str()), Measure(measure));
  });
  module.def("allow_cast", [](py::handle from, py::handle to) { casts_alike[number_of(from)][number_of(to)] = true; });
  module.def("serve_with", [](py::handle function) { serve = function.inc_ref(); });
  module.def("set_min_bytes", [](int number, double bytes) { gates.at(number).min_bytes = bytes; });
  module.def("is_channels_last", [](py::handle x) { return x.cast<at::Tensor>().suggest_memory_format() != at::MemoryFormat::Contiguous; });
  module.attr("DO_NOTHING") = reinterpret_cast<std::uintptr_t>(+[](const void*) {});
  module.def("install", install).def("withdraw", withdraw).def("tally", tally);
}

}  // namespace stridegen::dropin
