// Building the Status of a call that is refused.
#pragma once

#include <cstdio>

#include "array.h"

#define STRIDEGEN_TRY(call)                                  \
  do {                                                       \
    if (const Status tried = (call); !tried.ok()) return tried; \
  } while (false)

namespace stridegen::host {

// Appends to a message. What does not fit is cut off.
class Message {
 public:
  explicit Message(Status& status) : at_(status.text), last_(status.text + sizeof(status.text) - 1) {}

  void add(const char* text) {
    while (*text && at_ != last_) *at_++ = *text++;
    *at_ = '\0';
  }
  void add(int number) { add(Int(number)); }
  void add(Int number) { add_number("%lld", static_cast<long long>(number)); }
  void add(std::uint64_t number) { add_number("%llu", static_cast<unsigned long long>(number)); }
  void add(DType dtype) { add(info(dtype).name); }
  void add(const Dims& shape) {
    add("(");
    for (Int axis = 0; axis < shape.size(); ++axis) add(axis ? ", " : ""), add(shape[axis].extent);
    add(")");
  }

 private:
  template <typename Number> void add_number(const char* format, Number number) {
    char digits[24];
    std::snprintf(digits, sizeof(digits), format, number);
    add(digits);
  }

  char *at_, *last_;
};

template <typename... Parts> Status refuse(Code code, const Parts&... parts) {
  Status status;
  status.code = code;
  Message message(status);
  (message.add(parts), ...);
  return status;
}

template <typename... Parts> Status invalid(const Parts&... parts) {
  return refuse(Code::kInvalidArgument, parts...);
}

}  // namespace stridegen::host
