// Python's lists and tuples. A List is short and never allocates; Many grows as it must.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "numbers.h"

// GCC cannot tell that only the items which were set are ever used.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

namespace stridegen::host {

// A tile doubles the axes of an array of the highest rank, and a byte copy adds one.
constexpr Int kListCapacity = 66, kUsualItems = 4;
struct Nothing {};
struct Block;  // of the heap, for a Many that has outgrown its own room

template <typename T, bool kGrows = false> class List {
 public:
  List() {}  // clearing the items would cost more than planning
  List(std::initializer_list<T> items) { take(items.begin(), Int(items.size())); }
  template <std::size_t N> explicit List(const T (&items)[N]) { take(items, N); }
  template <bool kIsMany = kGrows, typename = std::enable_if_t<kIsMany>> List(const List<T>& few) { take(few.begin(), few.size()); }
  List(const List& other) { assign(other); }
  List& operator=(const List& other) { return this == &other ? *this : (assign(other), *this); }

  Int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const {
    if constexpr (kGrows) return heap_.data ? reinterpret_cast<T*>(heap_.data.get()) : const_cast<T*>(items_);
    else return const_cast<T*>(items_);
  }
  T* end() const { return begin() + size_; }
  // A negative position counts from the end.
  T& operator[](Int at) { return begin()[position(at)]; }
  const T& operator[](Int at) const { return begin()[position(at)]; }
  Int index(const T& item) const { return std::find(begin(), end(), item) - begin(); }
  bool contains(const T& item) const { return index(item) < size_; }
  bool operator==(const List& other) const { return std::equal(begin(), end(), other.begin(), other.end(), std::equal_to<T>()); }
  bool operator!=(const List& other) const { return !(*this == other); }

  void append(const T& item) { has_room(size_ + 1) ? void(new (begin() + size_++) T(item)) : grow_by(item); }
  template <typename... Fields> T& emplace(const Fields&... fields) { return reserve(size_ + 1), *new (begin() + size_++) T{fields...}; }
  void reserve(Int items) { has_room(items) ? void() : void(make_room(items)); }
  T pop(Int at) {
    const T item = (*this)[at];
    std::copy(begin() + position(at) + 1, end(), begin() + position(at));
    return --size_, item;
  }
  void operator+=(const List& more) { std::for_each(more.begin(), more.end(), [&](const T& item) { append(item); }); }
  friend List operator+(List both, const List& more) { return both += more, both; }
  List operator*(Int times) const {
    List all;
    for (; times > 0; --times) all += *this;
    return all;
  }

  // [first:stop], [first:], [:stop] and [::-1].
  List between(Int first, Int stop) const {
    List part;
    stop = clamped(stop);
    for (Int at = clamped(first); at < stop; ++at) part.append(begin()[at]);
    return part;
  }
  List from(Int first) const { return between(first, size_); }
  List before(Int stop) const { return between(0, stop); }
  List reversed() const {
    List back = *this;
    return std::reverse(back.begin(), back.end()), back;
  }

  template <typename Function> auto map(Function function) const {
    List<decltype(function(*begin())), kGrows> results;
    for (const T& item : *this) results.append(function(item));
    return results;
  }
  template <typename Test> List where(Test passes) const {
    List kept;
    for (const T& item : *this) if (passes(item)) kept.append(item);
    return kept;
  }
  // Stable. Unlike std::stable_sort, the way for short lists takes no memory.
  template <typename Key> List sorted_by(Key key) const {
    List sorted = *this;
    if constexpr (kGrows) std::stable_sort(sorted.begin(), sorted.end(), [&](const T& a, const T& b) { return key(a) < key(b); });
    for (Int next = 1; !kGrows && next < size_; ++next) {
      for (Int at = next; at > 0 && key(sorted[at]) < key(sorted[at - 1]); --at) std::swap(sorted[at], sorted[at - 1]);
    }
    return sorted;
  }

 private:
  using Heap = std::conditional_t<kGrows, Block, Nothing>;

  bool has_room(Int items) const {
    if constexpr (kGrows) return items <= kInline || items * Int(sizeof(T)) <= heap_.bytes;
    else return assert(items <= kInline), true;
  }
  Heap make_room(Int items) {
    if constexpr (kGrows) {
      Heap larger(max(items, max(4 * size_, 256)) * sizeof(T));  // pages cost nothing until used
      std::uninitialized_copy_n(begin(), size_, reinterpret_cast<T*>(larger.data.get()));
      return std::exchange(heap_, std::move(larger));
    }
    return {};
  }
  [[gnu::noinline]] void grow_by(const T& item) {
    [[maybe_unused]] const Heap outgrown = make_room(size_ + 1);  // the item may lie in it
    new (begin() + size_++) T(item);
  }
  // Planning is mostly this, so the usual few items go in one block of a fixed size.
  void assign(const List& other) {
    constexpr Int kInBlock = std::is_trivially_copyable_v<T> && !kGrows ? kUsualItems : 0;
    std::memcpy(static_cast<void*>(items_), other.items_, kInBlock * sizeof(T));
    size_ = other.size_;
    if (size_ > kInBlock) take_all(other);
  }
  [[gnu::noinline]] void take_all(const List& other) { take(other.begin(), other.size_); }
  void take(const T* items, Int count) {
    size_ = 0, reserve(count), size_ = count;
    std::uninitialized_copy_n(items, count, begin());
  }
  Int position(Int at) const {
    assert(-size_ <= at && at < size_);
    return at < 0 ? at + size_ : at;
  }
  Int clamped(Int at) const { return at < 0 ? max(at + size_, 0) : min(at, size_); }

  static constexpr Int kInline = !kGrows ? kListCapacity : sizeof(T) > 64 ? 4 : 16;
  Int size_ = 0;
  Heap heap_;
  union {
    T items_[kInline];
  };
};

template <typename T> using Many = List<T, true>;

inline List<Int> range(Int first, Int stop, Int step = 1) {
  List<Int> numbers;
  for (; step > 0 ? first < stop : first > stop; first += step) numbers.append(first);
  return numbers;
}
inline List<Int> range(Int stop) { return range(0, stop); }
inline List<Int> zeros(Int count) { return List<Int>{0} * count; }
inline List<Int> to_bytes(Int value, Int size) { return range(size).map([&](Int at) -> Int { return value >> min(8 * at, 63) & 255; }); }

template <bool kGrows> bool any(const List<bool, kGrows>& tests) { return tests.contains(true); }
template <bool kGrows> bool all(const List<bool, kGrows>& tests) { return !tests.contains(false); }
template <bool kGrows> Int min(const List<Int, kGrows>& values) { return *std::min_element(values.begin(), values.end()); }
template <bool kGrows> Int max(const List<Int, kGrows>& values) { return *std::max_element(values.begin(), values.end()); }
template <bool kGrows> Int sum(const List<Int, kGrows>& values) { return std::accumulate(values.begin(), values.end(), Int(0)); }
inline Int product(const List<Int>& counts) { return std::accumulate(counts.begin(), counts.end(), Int(1), times); }

}  // namespace stridegen::host
