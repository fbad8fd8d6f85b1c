// A call's inputs and options, as each op's planner asks for them.
#pragma once

#include <string_view>

#include "arrays.h"
#include "calls.h"

namespace stridegen::native {

// Most comparisons end at the length, which the compiler knows of a literal.
inline bool spells(PyObject* text, std::string_view word) {
  return PyUnicode_IS_ASCII(text) && std::string_view(static_cast<const char*>(PyUnicode_DATA(text)), PyUnicode_GET_LENGTH(text)) == word;
}

// What an input may be given as.
enum class Takes { kArray, kOptional, kFactor, kMany };

// Sorts the inputs' values into arrays and the rest.
struct Inputs {
  Inputs() { firsts.append(0); }

  void add(Takes takes, nb::handle value, Many<nb::handle>& arrays) {
    const Int before = arrays.size();
    if (takes == Takes::kMany) {
      require(is_sequence(value));
      held.push_back(nb::tuple(value));  // another thread may change a list
      for (const nb::handle part : held.back()) arrays.append(part);
    } else if (takes == Takes::kArray || !(value.is_none() || (takes == Takes::kFactor && is_number(value)))) {
      arrays.append(value);
    }
    are_usual &= takes == Takes::kArray || value.is_none();
    values.append(value);
    firsts.append(firsts[-1] + arrays.size() - before);
  }

  // For an array that the call makes itself.
  void add_made() { values.append({}), firsts.append(firsts[-1] + 1); }
  Int count(Int input) const { return firsts[input + 1] - firsts[input]; }

  List<nb::handle> values;
  List<Int> firsts;  // the number of each input's first array, then of all
  std::vector<nb::tuple> held;
  bool are_usual = true;  // no list, and no optional input is given
};

// What an op's planner takes: views that have their slots, and options read by kind.
struct Request {
  host::Program& program;
  const std::optional<host::View>& out;
  const Array* arrays;  // of the inputs, in order
  const Inputs& inputs;
  nb::handle options;  // pairs of a name and a value
  nb::handle dtype_numbers, item_of;

  const host::View& array(Int input) const { return arrays[inputs.firsts[input]].view; }
  std::optional<host::View> optional(Int input) const { return inputs.count(input) ? std::optional(array(input)) : std::nullopt; }

  Many<host::View> many(Int input) const {
    Many<host::View> parts;
    parts.reserve(inputs.count(input));
    for (Int at = 0; at < inputs.count(input); ++at) parts.append(arrays[inputs.firsts[input] + at].view);
    return parts;
  }

  std::optional<host::Factor> factor(Int input) const {
    const nb::handle given = inputs.values[input];
    if (inputs.count(input)) return host::Factor{array(input), 0};
    if (given.is_none()) return std::nullopt;
    return host::Factor{std::nullopt, PyFloat_Check(given.ptr()) ? PyFloat_AS_DOUBLE(given.ptr()) : double(native::integer(given))};
  }

  nb::handle option(std::string_view name) const {
    for (const nb::handle pair : nb::borrow<nb::tuple>(options)) {
      if (spells(PyTuple_GET_ITEM(pair.ptr(), 0), name)) return PyTuple_GET_ITEM(pair.ptr(), 1);
    }
    throw Declined{};
  }

  Int integer(const char* name) const { return native::integer(option(name)); }
  List<Int> sizes(const char* name) const { return integers(option(name)); }
  List<Int> pairs(const char* name) const { return sizes(name); }
  bool is_none(const char* name) const { return option(name).is_none(); }

  bool flag(const char* name) const {
    const nb::handle given = option(name);
    require(PyBool_Check(given.ptr()));
    return given.is(Py_True);
  }

  template <typename Enum> Enum choice(const char* name, std::initializer_list<std::string_view> values) const {
    const nb::handle given = option(name);
    require(PyUnicode_Check(given.ptr()));
    for (const auto& value : values) {
      if (spells(given.ptr(), value)) return Enum(&value - values.begin());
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

  List<Int> item(const char* name) const { return bytes_of(option(name)); }

  // It becomes an item of the first array's dtype.
  List<Int> number(const char* name) const {
    require(is_number(option(name)));
    return bytes_of(item_of(option(name), int(arrays[0].view.dtype)));
  }

  static List<Int> bytes_of(nb::handle given) {
    require(PyBytes_Check(given.ptr()) && PyBytes_GET_SIZE(given.ptr()) <= host::kAlignment);
    const auto* bytes = reinterpret_cast<const unsigned char*>(PyBytes_AS_STRING(given.ptr()));
    return host::range(PyBytes_GET_SIZE(given.ptr())).map([&](Int at) -> Int { return bytes[at]; });
  }
};

}  // namespace stridegen::native
