// What the runtime knows of an element type: its name, its size and how it adds.
#pragma once

#include <cstring>

#include "../float16.h"

namespace ascend_model {

struct TypeFacts {
  const char* name;
  uint64_t bytes;
};

constexpr TypeFacts kTypeFacts[] = {
    {"bool", 1},    {"int8_t", 1},    {"uint8_t", 1},    {"int16_t", 2},
    {"uint16_t", 2}, {"int32_t", 4},  {"uint32_t", 4},   {"int64_t", 8},
    {"uint64_t", 8}, {"half", 2},     {"bfloat16_t", 2}, {"float", 4},
    {"double", 8},  {"complex32", 4}, {"complex64", 8},
};

constexpr const char* name_of(Type type) { return kTypeFacts[int(type)].name; }
constexpr uint64_t size_of(Type type) { return kTypeFacts[int(type)].bytes; }

template <typename T>
void add_as(uint8_t* sums, const uint8_t* terms, uint64_t bytes) {
  for (uint64_t at = 0; at < bytes; at += sizeof(T)) {
    T sum, term;  // by memcpy, since a GM address may have any alignment
    memcpy(&sum, sums + at, sizeof(T));
    memcpy(&term, terms + at, sizeof(T));
    sum = T(sum + term);
    memcpy(sums + at, &sum, sizeof(T));
  }
}

// Integers wrap. Floats round to nearest even after each addition.
inline void add_elements(Type type, uint8_t* sums, const uint8_t* terms, uint64_t bytes) {
  if (type == Type::kHalf) return add_as<Float16<HalfFormat>>(sums, terms, bytes);
  if (type == Type::kBfloat16) return add_as<Float16<Bfloat16Format>>(sums, terms, bytes);
  if (type == Type::kFloat) return add_as<float>(sums, terms, bytes);
  switch (size_of(type)) {
    case 1: return add_as<uint8_t>(sums, terms, bytes);
    case 2: return add_as<uint16_t>(sums, terms, bytes);
    case 4: return add_as<uint32_t>(sums, terms, bytes);
    default: return add_as<uint64_t>(sums, terms, bytes);
  }
}

}  // namespace ascend_model
