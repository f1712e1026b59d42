#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>

namespace reprotune::lattice {

inline std::uint32_t swapBytes(std::uint32_t word) { return __builtin_bswap32(word); }
inline std::uint64_t swapBytes(std::uint64_t word) { return __builtin_bswap64(word); }

template <std::unsigned_integral Word>
Word loadWord(const char* bytes, std::endian order) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return order == std::endian::native ? word : swapBytes(word);
}

template <std::unsigned_integral Word>
void appendBigEndian(std::string& bytes, Word word) {
  if (std::endian::native != std::endian::big) word = swapBytes(word);
  bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

}  // namespace reprotune::lattice
