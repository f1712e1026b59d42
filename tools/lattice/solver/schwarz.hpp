#pragma once

#include <cstdint>

#include "lattice/fermion/dirac.hpp"

namespace reprotune::lattice {

/// Blocks that tile the whole lattice from its origin, whatever the ranks. The last along an axis may be short.
class SchwarzBlocks {
 public:
  SchwarzBlocks(Lattice& lattice, const Coordinates& extents);

  /// The hops that leave a block, as `HopOptions::cuts` has them.
  const std::uint8_t* cuts() const { return cuts_.data(); }
  /// Whether any block lies on several ranks.
  bool straddleRanks() const { return straddleRanks_; }

 private:
  Array<std::uint8_t> cuts_;
  bool straddleRanks_ = false;
};

/// An additive Schwarz preconditioner for M: it solves each block roughly, with zeros around it, by Jacobi sweeps.
/// Those need no inner products, so ranks do not communicate unless they share a block.
template <class Real>
class Schwarz {
 public:
  Schwarz(const Dirac<Real>& dirac, const Coordinates& blockExtents, int sweeps)
      : dirac_(dirac), blocks_(dirac.lattice(), blockExtents), sweeps_(sweeps), odd_(dirac.lattice()) {}

  void operator()(const Spinor<Real>& r, Spinor<Real>& z) {
    z.copyFrom(r);
    for (int sweep = 0; sweep < sweeps_; ++sweep) {
      relax(odd, z, nullptr, odd_);
      relax(even, odd_, &r, z);
    }
  }

 private:
  /// out = A^-1 (source + κ H in), within the blocks.
  void relax(Parity parity, Spinor<Real>& in, const Spinor<Real>* source, Spinor<Real>& out) {
    const HopOptions<Real> options{
        .scale = dirac_.kappa(), .addend = source, .clover = dirac_.inverse(), .cuts = blocks_.cuts()};
    blocks_.straddleRanks() ? dirac_.hop(parity, in, out, options) : dslash(dirac_.links(), parity, in, out, options);
  }

  const Dirac<Real>& dirac_;
  SchwarzBlocks blocks_;
  int sweeps_;
  Spinor<Real> odd_;
};

}  // namespace reprotune::lattice
