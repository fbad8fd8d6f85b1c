// Python's lists and tuples, short enough never to allocate.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <type_traits>

#include "numbers.h"

// GCC cannot tell that only the items which were set are ever used.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

namespace stridegen::host {

// A tile doubles the axes of an array of the highest rank, and a byte copy adds one.
constexpr Int kListCapacity = 66, kUsualItems = 4;

template <typename T> class List {
 public:
  List() {}  // clearing the items would cost more than planning
  List(std::initializer_list<T> items) : size_(Int(items.size())) { std::uninitialized_copy_n(items.begin(), size_, items_); }
  template <std::size_t N> explicit List(const T (&items)[N]) : size_(N) { std::uninitialized_copy_n(items, N, items_); }
  List(const List& other) { *this = other; }
  // Planning is mostly this, so the usual few items go in one block of a fixed size.
  List& operator=(const List& other) {
    if (this == &other) return *this;
    size_ = other.size_;
    const Int in_block = std::is_trivially_copyable_v<T> ? kUsualItems : 0;
    std::memcpy(static_cast<void*>(items_), other.items_, in_block * sizeof(T));
    for (Int at = in_block; at < other.size_; ++at) new (items_ + at) T(other.items_[at]);
    return *this;
  }

  Int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  // A negative position counts from the end.
  T& operator[](Int at) { return items_[position(at)]; }
  const T& operator[](Int at) const { return items_[position(at)]; }
  Int index(const T& item) const { return std::find(begin(), end(), item) - begin(); }
  bool contains(const T& item) const { return index(item) < size_; }
  bool operator==(const List& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
  bool operator!=(const List& other) const { return !(*this == other); }

  void append(const T& item) {
    assert(size_ < kListCapacity);
    new (items_ + size_++) T(item);
  }
  T pop(Int at) {
    const T item = (*this)[at];
    std::copy(items_ + position(at) + 1, items_ + size_, items_ + position(at));
    return --size_, item;
  }
  void operator+=(const List& more) {
    for (const T& item : more) append(item);
  }
  List operator+(const List& more) const {
    List both = *this;
    both += more;
    return both;
  }
  List operator*(Int times) const {
    List all;
    for (; times > 0; --times) all += *this;
    return all;
  }

  // [first:stop], [first:], [:stop] and [::-1].
  List between(Int first, Int stop) const {
    List part;
    stop = clamped(stop);
    for (Int at = clamped(first); at < stop; ++at) part.append(items_[at]);
    return part;
  }
  List from(Int first) const { return between(first, size_); }
  List before(Int stop) const { return between(0, stop); }
  List reversed() const {
    List back;
    for (Int at = size_; at--;) back.append(items_[at]);
    return back;
  }

  template <typename Function> auto map(Function function) const {
    List<decltype(function(*begin()))> results;
    for (const T& item : *this) results.append(function(item));
    return results;
  }
  template <typename Test> List where(Test passes) const {
    List kept;
    for (const T& item : *this) {
      if (passes(item)) kept.append(item);
    }
    return kept;
  }
  // Stable, and unlike std::stable_sort it takes no memory.
  template <typename Key> List sorted_by(Key key) const {
    List sorted = *this;
    for (Int next = 1; next < size_; ++next) {
      for (Int at = next; at > 0 && key(sorted[at]) < key(sorted[at - 1]); --at) std::swap(sorted[at], sorted[at - 1]);
    }
    return sorted;
  }

 private:
  Int position(Int at) const {
    assert(-size_ <= at && at < size_);
    return at < 0 ? at + size_ : at;
  }
  Int clamped(Int at) const { return at < 0 ? max(at + size_, 0) : min(at, size_); }

  Int size_ = 0;
  union {
    T items_[kListCapacity];
  };
};

inline List<Int> range(Int first, Int stop, Int step = 1) {
  List<Int> numbers;
  for (; step > 0 ? first < stop : first > stop; first += step) numbers.append(first);
  return numbers;
}
inline List<Int> range(Int stop) { return range(0, stop); }
inline List<Int> zeros(Int count) { return List<Int>{0} * count; }

inline bool any(const List<bool>& tests) { return tests.contains(true); }
inline bool all(const List<bool>& tests) { return !tests.contains(false); }
inline Int min(const List<Int>& values) { return *std::min_element(values.begin(), values.end()); }
inline Int max(const List<Int>& values) { return *std::max_element(values.begin(), values.end()); }
inline Int sum(const List<Int>& values) { return std::accumulate(values.begin(), values.end(), Int(0)); }

inline Int product(const List<Int>& counts) { return std::accumulate(counts.begin(), counts.end(), Int(1), times); }

}  // namespace stridegen::host
