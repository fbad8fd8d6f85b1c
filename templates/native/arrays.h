// Reading Python's values, and what a call needs of an array library.
#pragma once

#include <nanobind/nanobind.h>

#include "rules/host_arguments.h"

namespace stridegen::native {

namespace nb = nanobind;
using host::Int;
using host::List;
using host::Many;

// Thrown for anything unusual. The call then goes through Python, which serves or refuses it.
struct Declined {};

inline void require(bool holds) {
  if (!holds) throw Declined{};
}

inline bool is_number(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr()) || PyBool_Check(value.ptr());
}

inline bool is_sequence(nb::handle value) { return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()); }

inline Int integer(nb::handle value) {
  int overflow = 0;
  require(PyLong_CheckExact(value.ptr()));
  const Int number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  require(!overflow);
  return number;
}

inline List<Int> integers(nb::handle values) {
  require(PyTuple_Check(values.ptr()) && PyTuple_GET_SIZE(values.ptr()) <= 2 * host::kMaxRank);
  List<Int> numbers;
  for (const nb::handle value : nb::borrow<nb::tuple>(values)) numbers.append(integer(value));
  return numbers;
}

inline nb::object tuple_of(const List<Int>& numbers) {
  nb::object tuple = nb::steal(PyTuple_New(numbers.size()));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Int at = 0; at < numbers.size(); ++at) PyTuple_SET_ITEM(tuple.ptr(), at, nb::int_(numbers[at]).release().ptr());
  return tuple;
}

inline nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

struct Array {
  Int address, device;
  host::View view;
  const void* owner = nullptr;  // in the library's own terms
};

inline Array& add_array(Many<Array>& arrays, Int address, Int device, const List<Int>& shape, const List<Int>& steps, Int unit, DType dtype) {
  const auto checked = host::view_in_bytes("", shape, steps, unit, dtype);
  require(checked.ok() && (address || !checked.value.size()));
  return arrays.emplace(address, device, checked.value, nullptr);
}

// `hooks` holds the Python objects that codegen/runtime/native/libraries.py names.
class Library {
 public:
  explicit Library(nb::handle hooks) : scratch(hooks.attr("scratch")), types_(hooks.attr("types")) {}
  virtual ~Library() = default;

  bool owns_all(const Many<nb::handle>& arrays) const {
    PyObject **first = PySequence_Fast_ITEMS(types_.ptr()), **last = first + PyTuple_GET_SIZE(types_.ptr());
    return std::all_of(arrays.begin(), arrays.end(), [&](nb::handle array) { return std::count(first, last, array.type().ptr()); });
  }

  // Reads them all, and says whether any needs a gradient.
  virtual bool read(const Many<nb::handle>& given, Many<Array>& arrays) = 0;
  virtual nb::object allocate(const host::View& view, Int device, Int& address) = 0;
  virtual void* stream(Int device) = 0;
  virtual bool graphs_keep_scratch() const = 0;
  virtual void note_write(const Array&) {}
  // Gives a call's `result` its gradient's node. None leaves that to Python.
  virtual nb::object record(nb::handle /* op */, const Many<nb::handle>& /* given */, nb::handle /* options */, nb::handle /* result */) {
    return nb::none();
  }

  const nb::object scratch;  // from a device and a size to an owner and its address

 private:
  const nb::tuple types_;
};

}  // namespace stridegen::native
