// One call, from Python's arguments to its launches. Every call is planned afresh.
#pragma once

#include <memory>

#include "device.h"
#include "request.h"

namespace stridegen::native {

struct Op {
  const char* name;
  std::vector<Takes> inputs;
  bool needs_destination, in_place, has_result;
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
        number_options_(hooks.attr("number_options")), item_of_(hooks.attr("item_of")) {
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
  template <bool kMindsGradients> nb::object call(nb::handle object, nb::handle values, nb::handle out, nb::handle options) {
    const Op* op = find(object);
    if (!op || !PyTuple_Check(options.ptr()) || !is_sequence(values)) return nb::none();
    const Int count = op->inputs.size();
    if (PySequence_Fast_GET_SIZE(values.ptr()) != count || (op->needs_destination && out.is_none())) return nb::none();
    try {
      Many<nb::handle> given;
      Inputs inputs;
      if (!out.is_none()) given.append(out);
      for (Int n = 0; n < count; ++n) inputs.add(op->inputs[n], PySequence_Fast_GET_ITEM(values.ptr(), n), given);
      const bool fills = op->for_number && is_number(inputs.values[0]) &&
                         host::all(inputs.values.from(1).map([](nb::handle other) { return other.is_none(); }));
      const nb::handle number = fills ? given.pop(-1) : nb::handle();
      Library* library = library_of(given);
      if (!library) return nb::none();
      Many<Array> arrays;
      const bool needs_gradient = library->read(given, arrays) && kMindsGradients;
      if (needs_gradient && !(op->runs_before_gradient && op->has_result && out.is_none())) return nb::make_tuple(nb::none());
      const nb::object result = serve(*op, *library, arrays, inputs, out, options, number);
      if (!needs_gradient) return result;
      const nb::object recorded = inputs.are_usual ? library->record(object, given, options, result) : nb::none();
      return recorded.is_none() ? nb::make_tuple(result) : recorded;
    } catch (const Declined&) {
      return nb::none();
    }
  }

  // For gradients: an op in place on new zeros, which are its first input. None if declined.
  nb::object on_zeros(nb::handle object, nb::handle shape, nb::handle dtype, nb::tuple others, nb::tuple options) try {
    const Op* op = find(object);
    require(op && op->in_place && others.size() + 1 == op->inputs.size());
    Many<nb::handle> given;
    Inputs inputs;
    inputs.add_made();
    for (const nb::handle value : others) inputs.add(op->inputs[inputs.values.size()], value, given);
    Library* library = library_of(given);
    Many<Array> arrays;
    require(library && !library->read(given, arrays));
    Device& device = device_of(arrays);
    const Int number = integer(nb::object(dtype_numbers_[dtype]));
    require(number >= 0);

    DeviceProgram program(device);
    const host::View zeros = host::View::dense(integers(shape), DType(number));
    Many<Array> all{{0, device.index, zeros}};
    all += arrays;
    bind(program, all, 1);
    require(host::check_limits("", zeros).ok() && host::fill(program, zeros, host::zeros(host::info(zeros.dtype).itemsize)).ok());
    require(op->plan({program, zeros, all.begin(), inputs, options, dtype_numbers_, item_of_}).ok());
    return run(program, *library, device, &zeros);
  } catch (const Declined&) {
    return nb::none();
  }

 private:
  const Op* find(nb::handle object) const {
    for (const Op& op : ops_) {
      if (op.object.is(object)) return &op;
    }
    return nullptr;
  }

  Library* library_of(const Many<nb::handle>& given) const {
    for (const auto& library : libraries_) {
      if (!given.empty() && library->owns_all(given)) return library.get();
    }
    return nullptr;
  }

  Device& device_of(const Many<Array>& arrays) const {
    for (const Array& array : arrays) require(array.device == arrays[0].device);
    for (const auto& device : devices_) {
      if (device->index == arrays[0].device && device->is_current()) return *device;
    }
    throw Declined{};
  }

  static void bind(DeviceProgram& program, Many<Array>& arrays, Int slot) {
    for (Array& array : arrays) program.bind(slot++, array.address, array.view);
  }

  // A loop that fills with one number converts it once.
  nb::object options_of_number(const Op& op, nb::handle number, DType dtype) {
    if (!last_number_.is(number) || last_dtype_ != dtype || last_op_ != &op) {
      last_options_ = number_options_(op.object, number, int(dtype));
      last_number_ = nb::borrow(number), last_dtype_ = dtype, last_op_ = &op;
    }
    return last_options_;
  }

  nb::object serve(const Op& called, Library& library, Many<Array>& arrays, const Inputs& inputs,
                   nb::handle out, nb::handle given_options, nb::handle number) {
    Device& device = device_of(arrays);
    const Op& op = number.is_valid() ? *called.for_number : called;
    const nb::object options = number.is_valid() ? options_of_number(op, number, arrays[0].view.dtype) : nb::borrow(given_options);

    DeviceProgram program(device);
    const Int first_slot = out.is_none() ? 1 : 0;
    bind(program, arrays, first_slot);
    const auto destination = out.is_none() ? std::nullopt : std::optional(arrays[0].view);
    const auto result = op.plan({program, destination, arrays.begin() + 1 - first_slot, inputs, options, dtype_numbers_, item_of_});
    require(result.ok());
    if (op.has_result && out.is_none()) return run(program, library, device, &result.value);
    run(program, library, device, nullptr);
    for (Int at = 0; at < (op.has_result ? 1 : inputs.count(0)); ++at) library.note_write(arrays[at]);
    return nb::borrow(op.has_result ? out : Py_True);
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
  const nb::object by_name_, dtype_numbers_, number_options_, item_of_;
  std::vector<std::unique_ptr<Library>> libraries_;
  std::vector<std::unique_ptr<Device>> devices_;
  nb::object last_number_, last_options_;
  DType last_dtype_ = {};
  const Op* last_op_ = nullptr;
};

}  // namespace stridegen::native
