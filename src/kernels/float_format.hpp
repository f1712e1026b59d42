#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <reprotune/half.hpp>

namespace reprotune::detail {

/// The bit layout of a storage type.
template <class T>
struct FloatFormat {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  using Stored = std::conditional_t<sizeof(T) == 2, std::uint16_t, Bits>;

  static constexpr int precision = sizeof(T) == 8 ? 53 : sizeof(T) == 4 ? 24 : std::is_same_v<T, Half> ? 11 : 8;
  static constexpr int fractionBits = precision - 1;
  static constexpr Bits signBit = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits infinity = signBit - (Bits{1} << fractionBits);
  static constexpr Bits quietNan = infinity | Bits{1} << (fractionBits - 1);

  REPROTUNE_HOST_DEVICE static Bits bitsOf(T value) { return bitsAs<Stored>(value); }
  REPROTUNE_HOST_DEVICE static Bits magnitudeOf(T value) { return bitsOf(value) & (signBit - 1); }
  REPROTUNE_HOST_DEVICE static bool isNegative(T value) { return bitsOf(value) >= signBit; }
  REPROTUNE_HOST_DEVICE static bool isNan(T value) { return magnitudeOf(value) > infinity; }
  REPROTUNE_HOST_DEVICE static T fromBits(Bits bits) { return bitsAs<T>(static_cast<Stored>(bits)); }
};

REPROTUNE_HOST_DEVICE inline int bitWidth(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<long long>(value));
#else
  return static_cast<int>(std::bit_width(value));
#endif
}

/// `nearest + error`, rounded to its neighbour with an odd last bit. Rounding that to a type of at least two bits fewer
/// is the same as rounding the true value once.
template <class Float>
REPROTUNE_HOST_DEVICE Float roundToOdd(Float nearest, double error) {
  using Format = FloatFormat<Float>;
  const auto bits = Format::bitsOf(nearest);
  if (error == 0 || bits % 2 == 1) return nearest;
  return Format::fromBits((error < 0) == Format::isNegative(nearest) ? bits + 1 : bits - 1);
}

}  // namespace reprotune::detail
