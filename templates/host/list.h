// A short list that never allocates. Validation keeps ranks within its capacity.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "constants.h"

namespace stridegen::host {

template <typename T> class List {
 public:
  // Clearing all items would cost more than planning; GCC warns unless the first is set.
  List() { items_[0] = T{}; }
  List(std::initializer_list<T> items) : List() { append(items); }
  List(const List& other) : List() { append(other); }
  List& operator=(const List& other) {
    size_ = other.size_;
    for (Int i = 0; i < size_; ++i) items_[i] = other.items_[i];
    return *this;
  }

  Int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](Int i) { return items_[i]; }
  const T& operator[](Int i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void push(const T& item) { items_[size_++] = item; }
  template <typename Items> void append(const Items& items) {
    for (const T& item : items) push(item);
  }
  T take(Int i) {
    const T item = items_[i];
    for (--size_; i < size_; ++i) items_[i] = items_[i + 1];
    return item;
  }

  List range(Int first, Int last) const {
    List part;
    for (Int i = first; i < last; ++i) part.push(items_[i]);
    return part;
  }
  List from(Int first) const { return range(first, size_); }
  List operator+(const List& more) const {
    List both = *this;
    both.append(more);
    return both;
  }

  // Stable, and unlike std::stable_sort it takes no memory.
  template <typename Key> void sort_by(Key key_of) {
    for (Int i = 1; i < size_; ++i) {
      for (Int j = i; j > 0 && key_of(items_[j]) < key_of(items_[j - 1]); --j) std::swap(items_[j], items_[j - 1]);
    }
  }

 private:
  Int size_ = 0;
  T items_[2 * kMaxRank];  // a tile doubles the axes
};

}  // namespace stridegen::host
