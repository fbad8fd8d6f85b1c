// What stands for an exception: a rule that may raise returns a Checked value.
#pragma once

#include <optional>

#include "dtypes.h"
#include "list.h"

#define STRIDEGEN_TRY(...)                                                 \
  do {                                                                     \
    if (const auto& tried = (__VA_ARGS__); !tried.ok()) return tried.refusal; \
  } while (false)

#define STRIDEGEN_ASSIGN(variable, ...) STRIDEGEN_ASSIGN_AT(__LINE__, variable, __VA_ARGS__)
#define STRIDEGEN_ASSIGN_AT(line, ...) STRIDEGEN_ASSIGN_NAMED(line, __VA_ARGS__)
#define STRIDEGEN_ASSIGN_NAMED(line, variable, ...)        \
  const auto checked_##line = (__VA_ARGS__);               \
  if (!checked_##line.ok()) return checked_##line.refusal; \
  variable = checked_##line.value

namespace stridegen::host {

// Unlike a Status, it costs nothing to make while all is well.
struct Refusal {
  Refusal() {}
  Refusal(const Refusal& other) : code(other.code) {
    if (code != Code::kOk) std::strcpy(text, other.text);
  }
  operator Status() const {
    Status status;
    if ((status.code = code) != Code::kOk) std::strcpy(status.text, text);
    return status;
  }

  Code code = Code::kOk;
  char text[sizeof(Status::text)];
};

template <typename T = Nothing> struct Checked {
  Checked() {}
  Checked(const Refusal& reason) : refusal(reason) {}
  Checked(const T& result) : value(result) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<T, std::optional<U>>>> Checked(const U& result) : value(result) {}
  Checked(std::nullopt_t) {}
  bool ok() const { return refusal.code == Code::kOk; }

  Refusal refusal;
  T value;  // only if it is ok
};

// Appends values as Python prints them. What does not fit is cut off.
class Message {
 public:
  explicit Message(Refusal& refusal) : at_(refusal.text), last_(refusal.text + sizeof(refusal.text) - 1) {}

  void add(const char* text) {
    while (*text && at_ != last_) *at_++ = *text++;
    *at_ = '\0';
  }
  void add(int number) { add(Int(number)); }
  void add(Int number) { add(number < 0 ? "-" : ""), add(number < 0 ? 0 - std::uint64_t(number) : std::uint64_t(number)); }
  void add(std::uint64_t number) {
    const char last_digit[] = {char('0' + number % 10), '\0'};
    if (number >= 10) add(number / 10);
    add(last_digit);
  }
  template <typename Enum> auto add(Enum member) -> decltype(void(name_of(member))) { add(name_of(member)); }
  void add(const List<Int>& numbers) {
    add("(");
    for (Int at = 0; at < numbers.size(); ++at) add(at ? ", " : ""), add(numbers[at]);
    add(numbers.size() == 1 ? ",)" : ")");
  }

 private:
  char *at_, *last_;
};

template <typename... Parts> Refusal refuse(Code code, const Parts&... parts) {
  Refusal refusal;
  refusal.code = code;
  Message message(refusal);
  (message.add(parts), ...);
  return refusal;
}

// Its text is as in "arrays[2]".
inline Refusal part_name(const char* list, Int number) { return refuse(Code::kInvalidArgument, list, "[", number, "]"); }

}  // namespace stridegen::host
