#pragma once

#include <cmath>
#include <complex>
#include <cstdint>

#include "kernels/fixture.hpp"
#include "lattice/fields/transfer.hpp"
#include "lattice/gauge/gauge.hpp"

namespace reprotune::lattice {

/// One rank with a random gauge field. Launch shapes are drawn at random too.
class RandomLattice : public testing::Test {
 protected:
  explicit RandomLattice(const Coordinates& extents)
      : machine(test::Machine::shuffled(3)), lattice(machine.queue, alone, {extents, 1}), gauge(lattice) {
    startHot(gauge, 5);
  }

  const Box& box() const { return lattice.geometry().whole(); }

  FullSpinor randomSpinor(std::uint64_t seed) {
    FullSpinor field = makeFullSpinor(lattice);
    for (const Parity parity : {even, odd}) fillGaussian(field[parity], {seed, parity == odd, Purpose::pseudofermions});
    return field;
  }

  tools::Ranks alone;
  test::Machine machine;
  Lattice lattice;
  LinkField gauge;
};

inline std::complex<double> innerProduct(const HostField& a, const HostField& b) {
  std::complex<double> sum;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::complex(a[i].re, -a[i].im) * std::complex(b[i].re, b[i].im);
  return sum;
}

/// |a - b| / |b|
inline double distance(HostField a, const HostField& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] - b[i];
  return std::sqrt(innerProduct(a, a).real() / innerProduct(b, b).real());
}

}  // namespace reprotune::lattice
