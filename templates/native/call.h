// One call, from Python's arguments to its launches. Every call is planned afresh.
#pragma once

#include <memory>

#include "calls.h"
#include "device.h"

namespace stridegen::native {

// What an op's planner takes: views that have their slots, and options read by kind.
struct Request {
  host::Program& program;
  const std::optional<host::View>& out;
  const host::View* inputs;
  nb::handle options;  // pairs of a name and a value
  nb::handle dtype_numbers;

  nb::handle option(const char* name) const {
    for (const nb::handle pair : nb::borrow<nb::tuple>(options)) {
      if (!PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(pair.ptr(), 0), name)) return PyTuple_GET_ITEM(pair.ptr(), 1);
    }
    throw Declined{};
  }

  Int integer(const char* name) const { return native::integer(option(name)); }
  List<Int> sizes(const char* name) const { return integers(option(name)); }

  bool flag(const char* name) const {
    const nb::handle given = option(name);
    require(PyBool_Check(given.ptr()));
    return given.is(Py_True);
  }

  template <typename Enum> Enum choice(const char* name, std::initializer_list<const char*> values) const {
    const nb::handle given = option(name);
    require(PyUnicode_Check(given.ptr()));
    for (const auto& value : values) {
      if (!PyUnicode_CompareWithASCIIString(given.ptr(), value)) return Enum(&value - values.begin());
    }
    throw Declined{};
  }

  std::optional<DType> dtype(const char* name) const {
    const nb::handle given = option(name);
    if (given.is_none()) return std::nullopt;
    require(Py_TYPE(given.ptr())->tp_hash != PyObject_HashNotImplemented);
    const Int number = native::integer(nb::object(dtype_numbers[given]));
    require(number >= 0);
    return DType(number);
  }

  host::Subscript subscript(const char* name) const {
    require(PyTuple_Check(option(name).ptr()) && nb::len(option(name)) == 4);
    const auto parts = nb::borrow<nb::tuple>(option(name));
    const List<Int> masks = integers(parts[3]);
    require(masks.size() == 5);
    return {integers(parts[0]), integers(parts[1]), integers(parts[2]), {masks[0], masks[1], masks[2], masks[3], masks[4]}};
  }

  List<Int> item(const char* name) const {
    const nb::handle given = option(name);
    require(PyBytes_Check(given.ptr()) && PyBytes_GET_SIZE(given.ptr()) <= host::kAlignment);
    const auto* bytes = reinterpret_cast<const unsigned char*>(PyBytes_AS_STRING(given.ptr()));
    return host::range(PyBytes_GET_SIZE(given.ptr())).map([&](Int at) -> Int { return bytes[at]; });
  }
};

struct Op {
  const char* name;
  Int inputs;
  bool needs_destination, in_place;
  host::Checked<host::View> (*plan)(const Request&);
  const Op* for_number = nullptr;
  bool runs_before_gradient = false;  // whether a gradient's node can be given the result
  nb::handle object = {};  // the Op in Python
};

// `hooks` holds the Python objects that codegen/runtime/native/path.py names.
class CallPath {
 public:
  CallPath(nb::handle hooks, std::vector<Op> ops)
      : ops_(std::move(ops)), by_name_(hooks.attr("ops")), dtype_numbers_(hooks.attr("dtype_numbers")),
        number_options_(hooks.attr("number_options")) {
    for (Op& op : ops_) op.object = by_name_[op.name];
    for (Op& op : ops_) {
      op.for_number = find(op.object.attr("for_number"));
      op.runs_before_gradient = op.object.attr("before_gradient").is_none();
    }
  }

  CallPath(const CallPath&) = delete;

  template <typename Kind> void add_library(nb::handle hooks) { libraries_.push_back(std::make_unique<Kind>(hooks)); }
  void add_device(nb::handle hooks) { devices_.push_back(std::make_unique<Device>(hooks)); }

  // Returns as codegen/runtime/shortcut.py says.
  template <bool kMindsGradients> nb::object call(nb::handle object, nb::handle inputs, nb::handle out, nb::handle options) {
    const Op* op = find(object);
    if (!op || !PyTuple_Check(options.ptr()) || !(PyTuple_Check(inputs.ptr()) || PyList_Check(inputs.ptr()))) return nb::none();
    if (PySequence_Fast_GET_SIZE(inputs.ptr()) != op->inputs || (op->needs_destination && out.is_none())) return nb::none();
    List<nb::handle> given;
    if (!out.is_none()) given.append(out);
    for (Int n = 0; n < op->inputs; ++n) given.append(PySequence_Fast_GET_ITEM(inputs.ptr(), n));
    const nb::handle number = op->for_number && is_number(given[-1]) ? given.pop(-1) : nb::handle();
    Library* library = library_of(given);
    if (!library) return nb::none();
    try {
      List<Array> arrays;
      const bool needs_gradient = library->read(given, arrays) && kMindsGradients;
      if (needs_gradient && !(op->runs_before_gradient && out.is_none())) return nb::tuple();
      const nb::object result = serve(*op, *library, arrays, out, options, number);
      return needs_gradient ? nb::make_tuple(result) : result;
    } catch (const Declined&) {
      return nb::none();
    }
  }

  // For gradients: an op in place on new zeros, which are its first input. None if declined.
  nb::object on_zeros(nb::handle object, nb::handle shape, nb::handle dtype, nb::tuple others, nb::tuple options) try {
    const Op* op = find(object);
    require(op && op->in_place && Int(others.size()) == op->inputs - 1);
    List<nb::handle> given;
    for (const nb::handle array : others) given.append(array);
    Library* library = library_of(given);
    List<Array> arrays;
    require(library && !library->read(given, arrays));
    Device& device = device_of(arrays);
    const Int number = integer(nb::object(dtype_numbers_[dtype]));
    require(number >= 0);

    DeviceProgram program(device);
    const host::View zeros = host::View::dense(integers(shape), DType(number));
    List<host::View> views{program.bind(1, 0, zeros)};
    for (const Array& array : arrays) views.append(program.bind(1 + views.size(), array.address, array.view));
    require(host::check_limits("", zeros).ok() && host::fill(program, zeros, host::zeros(host::info(zeros.dtype).itemsize)).ok());
    require(op->plan({program, zeros, views.begin(), options, dtype_numbers_}).ok());
    return run(program, *library, device, &zeros);
  } catch (const Declined&) {
    return nb::none();
  }

 private:
  static bool is_number(nb::handle value) {
    return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr()) || PyBool_Check(value.ptr());
  }

  const Op* find(nb::handle object) const {
    for (const Op& op : ops_) {
      if (op.object.is(object)) return &op;
    }
    return nullptr;
  }

  Library* library_of(const List<nb::handle>& given) const {
    for (const auto& library : libraries_) {
      if (host::all(given.map([&](nb::handle array) { return library->owns(array); }))) return library.get();
    }
    return nullptr;
  }

  Device& device_of(const List<Array>& arrays) const {
    for (const Array& array : arrays) require(array.device == arrays[0].device);
    for (const auto& device : devices_) {
      if (device->index == arrays[0].device && device->is_current()) return *device;
    }
    throw Declined{};
  }

  // A loop that fills with one number converts it once.
  nb::object options_of_number(const Op& op, nb::handle number, DType dtype) {
    if (!last_number_.is(number) || last_dtype_ != dtype || last_op_ != &op) {
      last_options_ = number_options_(op.object, number, int(dtype));
      last_number_ = nb::borrow(number), last_dtype_ = dtype, last_op_ = &op;
    }
    return last_options_;
  }

  nb::object serve(const Op& called, Library& library, const List<Array>& arrays, nb::handle out,
                   nb::handle given_options, nb::handle number) {
    Device& device = device_of(arrays);
    const Op& op = number.is_valid() ? *called.for_number : called;
    const nb::object options = number.is_valid() ? options_of_number(op, number, arrays[0].view.dtype) : nb::borrow(given_options);

    DeviceProgram program(device);
    const Int first_slot = out.is_none() ? 1 : 0;
    List<host::View> views;
    for (const Array& array : arrays) views.append(program.bind(first_slot + views.size(), array.address, array.view));
    const auto destination = out.is_none() ? std::nullopt : std::optional(views[0]);
    const auto result = op.plan({program, destination, views.begin() + 1 - first_slot, options, dtype_numbers_});
    require(result.ok());
    if (out.is_none()) return run(program, library, device, &result.value);
    run(program, library, device, nullptr);
    library.note_write(arrays[0]);
    return nb::borrow(out);
  }

  // Returns the array that it makes for `result`, if that is given.
  static nb::object run(DeviceProgram& program, Library& library, Device& device, const host::View* result) {
    bool waits = false;
    for (const host::Step& step : program.steps) waits |= step.kind == host::Step::Kind::kAwaitBounds;
    void* stream = library.stream(device.index);
    const bool outlives_scratch = !program.scratch_bytes.empty() && !library.graphs_keep_scratch();
    require(!((waits || outlives_scratch) && device.is_capturing(stream)));

    // All memory comes first, so that running out of it changes nothing.
    const nb::object array = result ? library.allocate(*result, device.index, program.bases[0]) : nb::none();
    require(program.bases[0] % host::kAlignment == 0);
    std::vector<nb::object> scratch;
    for (const Int bytes : program.scratch_bytes) {
      scratch.push_back(library.scratch(device.index, bytes));
      program.bases.append(integer(nb::object(scratch.back()[1])));
    }
    device.run(program, stream, waits);
    return array;
  }

  std::vector<Op> ops_;
  const nb::object by_name_, dtype_numbers_, number_options_;
  std::vector<std::unique_ptr<Library>> libraries_;
  std::vector<std::unique_ptr<Device>> devices_;
  nb::object last_number_, last_options_;
  DType last_dtype_ = {};
  const Op* last_op_ = nullptr;
};

}  // namespace stridegen::native
