#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "lattice/math/complex.hpp"
#include "lattice/math/logarithm.hpp"

namespace reprotune::lattice {

/// The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw (SC 2011).
REPROTUNE_HOST_DEVICE inline std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                                                 std::uint64_t key) {
  const auto low = [](std::uint64_t wide) { return static_cast<std::uint32_t>(wide); };
  std::uint32_t key0 = low(key), key1 = low(key >> 32U);
  LATTICE_UNROLLED
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * counter[2];
    counter = {low(second >> 32U) ^ counter[1] ^ key0, low(second), low(first >> 32U) ^ counter[3] ^ key1, low(first)};
    key0 += 0x9e3779b9;
    key1 += 0xbb67ae85;
  }
  return counter;
}

enum class Purpose : std::uint32_t { hotStart, momenta, pseudofermions, metropolis };

/// Names one use of random numbers. They depend on this and on the global site alone, so there is no state to save.
struct Draw {
  std::uint64_t seed;
  std::uint32_t trajectory;
  Purpose purpose;
};

/// The random numbers of one site.
class Random {
 public:
  REPROTUNE_HOST_DEVICE Random(const Draw& draw, std::uint32_t globalSite) : draw_(draw), site_(globalSite) {}

  /// Two numbers, each uniform strictly between 0 and 1.
  REPROTUNE_HOST_DEVICE Complex<double> uniform() {
    const auto words =
        philox({site_, draw_.trajectory, static_cast<std::uint32_t>(draw_.purpose), used_++}, draw_.seed);
    const auto fraction = [](std::uint64_t high, std::uint64_t low) {
      return (static_cast<double>(high << 20U | low >> 12U) + 0.5) * 0x1p-52;
    };
    return {fraction(words[0], words[1]), fraction(words[2], words[3])};
  }

  /// With the density exp(-|z|^2), by Marsaglia's polar method.
  REPROTUNE_HOST_DEVICE Complex<double> gaussian() {
    while (true) {
      const Complex<double> point = 2.0 * uniform() - Complex<double>{1, 1};
      const double radius2 = norm2(point);
      if (radius2 < 1) return std::sqrt(-logarithm(radius2) / radius2) * point;
    }
  }

 private:
  Draw draw_;
  std::uint32_t site_;
  std::uint32_t used_ = 0;
};

}  // namespace reprotune::lattice
