#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "lattice/math/complex.hpp"

namespace reprotune::lattice {

/// The natural logarithm to a few ulps, with the same bits on every backend, which the math libraries do not give.
/// It is NaN unless x is a positive, normal number.
REPROTUNE_HOST_DEVICE inline double logarithm(double x) {
  using Limits = std::numeric_limits<double>;
  if (!(x >= Limits::min() && x <= Limits::max())) return Limits::quiet_NaN();
  // x = m 2^exponent, with m between the square roots of 1/2 and 2.
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(0x1.6a09e667f3bcdp-1)) >> 52;
  const auto m = std::bit_cast<double>(bits - exponent * (std::int64_t{1} << 52));
  // log m = 2 atanh s
  const double s = (m - 1) / (m + 1);
  double series = 0;
  LATTICE_UNROLLED
  for (int power = 23; power > 0; power -= 2) series = series * (s * s) + 2.0 / power;
  return static_cast<double>(exponent) * 0x1.62e42fefa39efp-1 + s * series;
}

}  // namespace reprotune::lattice
