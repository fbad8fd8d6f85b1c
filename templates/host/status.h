// What stands for an exception: a rule that may raise returns a Status or a Checked value.
#pragma once

#include <cstdio>
#include <optional>

#include "dtypes.h"
#include "list.h"

#define STRIDEGEN_TRY(...)                                                        \
  do {                                                                            \
    if (const Status tried = status_of(__VA_ARGS__); !tried.ok()) return tried; \
  } while (false)

#define STRIDEGEN_ASSIGN(variable, ...) STRIDEGEN_ASSIGN_AT(__LINE__, variable, __VA_ARGS__)
#define STRIDEGEN_ASSIGN_AT(line, ...) STRIDEGEN_ASSIGN_NAMED(line, __VA_ARGS__)
#define STRIDEGEN_ASSIGN_NAMED(line, variable, ...)        \
  const auto checked_##line = (__VA_ARGS__);               \
  if (!checked_##line.value) return checked_##line.status; \
  variable = *checked_##line.value

namespace stridegen::host {

template <typename T> struct Checked {
  Checked(const Status& refusal) : status(refusal) {}
  Checked(const T& result) : value(result) {}

  Status status;
  std::optional<T> value;
};

inline const Status& status_of(const Status& status) { return status; }
template <typename T> const Status& status_of(const Checked<T>& checked) { return checked.status; }

// Appends values as Python prints them. What does not fit is cut off.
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
  void add(const List<Int>& numbers) {
    add("(");
    for (Int at = 0; at < numbers.size(); ++at) add(at ? ", " : ""), add(numbers[at]);
    add(numbers.size() == 1 ? ",)" : ")");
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

}  // namespace stridegen::host
