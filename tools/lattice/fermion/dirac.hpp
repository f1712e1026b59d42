#pragma once

#include "lattice/fermion/clover.hpp"
#include "lattice/fermion/dslash.hpp"

namespace reprotune::lattice {

/// The Wilson-clover operator D = A - κ H in one precision. Eliminating the odd sites leaves
///
///     M = A - κ² H A^-1 H
///
/// on the even ones, and Q = γ5 M is Hermitian. Calls are collectives, and refresh the ghosts of what they hop from.
template <class Real>
class Dirac {
 public:
  /// Without a clover term, A is 1 and both pointers are null. The owner keeps those fields up to date.
  Dirac(Lattice& lattice, double kappa, int linkReals, const CloverField<Real>* term, const CloverField<Real>* inverse)
      : kappa_(kappa), links_(lattice, linkReals), term_(term), inverse_(inverse), odd_(lattice) {}

  void load(const LinkField& gauge) { links_.load(gauge); }

  Lattice& lattice() const { return links_.lattice(); }
  double kappa() const { return kappa_; }
  const Links<Real>& links() const { return links_; }
  const CloverField<Real>* inverse() const { return inverse_; }

  /// `dslash`, with the exchange.
  void hop(Parity parity, Spinor<Real>& in, Spinor<Real>& out, const HopOptions<Real>& options = {}) const {
    in.refreshFaces(parity == even ? odd : even);
    dslash(links_, parity, in, out, options);
  }

  /// D ψ on the sites of that parity, where ψ is `same` on those and `other` on the rest.
  void applyD(Parity parity, const Spinor<Real>& same, Spinor<Real>& other, Spinor<Real>& out,
              bool timesGamma5 = false) const {
    hop(parity, other, out, {-kappa_, &same, term_, CloverUse::onAddend, timesGamma5});
  }

  /// The odd sites for which D x is `source` there, or zero if that is null.
  void solveOdd(Spinor<Real>& evenX, const Spinor<Real>* source, Spinor<Real>& oddX) const {
    hop(odd, evenX, oddX, {kappa_, source, inverse_});
  }

  /// y = M x, or Q x.
  void applyM(Spinor<Real>& x, Spinor<Real>& y, bool timesGamma5 = false) {
    solveOdd(x, nullptr, odd_);
    applyD(even, x, odd_, y, timesGamma5);
  }
  void applyQ(Spinor<Real>& x, Spinor<Real>& y) { applyM(x, y, true); }

 private:
  double kappa_;
  Links<Real> links_;
  const CloverField<Real>* term_;
  const CloverField<Real>* inverse_;
  Spinor<Real> odd_;
};

}  // namespace reprotune::lattice
