// What a thread of a scatter does with the same word of several consecutive rows.
#pragma once

#include "stridegen/atomics.h"
#include "stridegen/lookup.h"

namespace stridegen {

// Rows from `end` on repeat the one before it, so that no load is predicated.
template <typename Count, typename Offset, int N, typename Lookup>
STRIDEGEN_INLINE void take_rows(Row<Count, Offset> (&row)[N], Count first, Count end, const Lookup& lookup) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    row[i].number = lesser<Count>(first + i, end - 1);
    row[i].found = first + i < end;
  }
  locate_rows(row, lookup);
}

template <typename T, typename Update, typename Row, int Bytes, int N, typename Offset>
STRIDEGEN_INLINE void load_updates(Word<Bytes> (&word)[N], const Row (&row)[N], const char* updates, Offset within) {
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const char* from = updates + (row[i].slice + within);
    if constexpr (kSame<T, Update>) word[i] = load<Bytes, Hint::kReadOnce>(from);
    else word[i] = convert_word<T, Update>(load<Bytes / sizeof(T) * sizeof(Update)>(from));
  }
}

// What is left of a Row once its updates are read.
template <typename Offset> struct Target {
  Offset table;
  bool found;
};

// Reads the rows from `first` on. Most can take a short way, with no end to mind and no index to mend.
template <bool kTriesShortWay, typename Index, typename T, typename Update, typename Count, typename Offset, int N, int Bytes, typename Lookup>
STRIDEGEN_INLINE void read_rows(Target<Offset> (&target)[N], Word<Bytes> (&word)[N], Count first, Count end,
                                const char* updates, Offset within, const char* indices, const Lookup& lookup, char* fault) {
  if (kTriesShortWay && lookup.depth == 1 && first + N <= end) {
    Row<Count, Offset> row[N];
#pragma unroll
    for (int i = 0; i < N; ++i) row[i].number = first + i;
    locate_rows(row, lookup);
    load_updates<T, Update>(word, row, updates, within);
    const bool are_plain = follow_plain_indices<Index>(row, indices, lookup);
#pragma unroll
    for (int i = 0; i < N; ++i) target[i] = {row[i].table, true};
    if (are_plain) return;
  }
  Row<Count, Offset> row[N];
  take_rows(row, first, end, lookup);
  load_updates<T, Update>(word, row, updates, within);
  follow_indices<Index>(row, indices, lookup, fault);
#pragma unroll
  for (int i = 0; i < N; ++i) target[i] = {row[i].table, row[i].found};
}

// Of neighbours with equal indices, as sorted input has, only the last is left, with all their updates.
template <Reduce R, typename T, typename Row, int Bytes, int N>
STRIDEGEN_INLINE void merge_neighbours(Row (&row)[N], Word<Bytes> (&word)[N]) {
#pragma unroll
  for (int i = 0; i + 1 < N; ++i) {
    if (!row[i].found || !row[i + 1].found || row[i].table != row[i + 1].table) continue;
    word[i + 1] = combine_words<R, T>(word[i], word[i + 1]);
    row[i].found = false;
  }
}

// The same across a warp, in which the thread of the next rows is `distance` lanes on.
template <Reduce R, typename T, typename Row, int Bytes>
STRIDEGEN_INLINE void merge_lanes(Row& row, Word<Bytes>& word, u32 distance) {
  const u32 lane = threadIdx.x % 32, found = __ballot_sync(~0u, row.found);
  const bool is_same = __shfl_up_sync(~0u, row.table, distance) == row.table;
  u32 joined = __ballot_sync(~0u, is_same) & found & found << distance;  // to the lane before
  row.found &= !(joined >> distance >> lane & 1);
#pragma unroll 1
  for (; joined; distance *= 2) {
    Word<Bytes> before;
#pragma unroll
    for (int k = 0; k < (Bytes + 3) / 4; ++k) before.lane[k] = __shfl_up_sync(~0u, u32(word.lane[k]), distance);
    if (joined >> lane & 1) word = combine_words<R, T>(before, word);
    joined &= joined << distance;
  }
}

// All the atomics are on their way before any answer is looked at.
template <Reduce R, typename T, typename Row, int Bytes, int N, typename Offset, typename Span>
STRIDEGEN_INLINE void reduce_rows(char* x, const Span& span, const Row (&row)[N], Offset within, const Word<Bytes> (&word)[N]) {
  u32 replaced[N] = {};
#pragma unroll
  for (int i = 0; i < N; ++i) {
    if (row[i].found) replaced[i] = begin_reducing<R, T>(x, span, Offset(row[i].table + within), word[i]);
  }
#pragma unroll
  for (int i = 0; i < N; ++i) end_reducing<T>(x + (row[i].table + within), replaced[i]);
}

}  // namespace stridegen
