#pragma once

#include <reprotune/exact_sum.hpp>

#include "lattice/fields/field.hpp"

/// The clover term A = 1 - κ csw Σ_{μ<ν} γ_μ γ_ν G_μν. Here G = (Q - Q†) / 8, and Q_μν is the sum of the four
/// plaquettes around a site. On upper ± lower it is 1 - κ csw Σ_k σ_k i (B_k ± E_k), where B_1 = G_23 and so on, and
/// E_k = G_kt.
namespace reprotune::lattice {

/// Two `Hermitian` blocks at each site.
template <class Real>
struct CloverField : Field<Real> {
  explicit CloverField(Lattice& lattice) : Field<Real>(lattice, 2 * 18) {}
};

/// A matrix for each plane at each site: those of B, and then those of E.
struct PlaneField : Field<double> {
  explicit PlaneField(Lattice& lattice) : Field(lattice, 6 * 9) {}
};

class Clover {
 public:
  /// `coefficient` is κ csw.
  Clover(Lattice& lattice, double coefficient);

  void load(const LinkField& gauge);

  double coefficient() const { return coefficient_; }
  const CloverField<double>& term() const { return term_; }
  const CloverField<double>& inverse() const { return inverse_; }
  /// Free for other uses between calls of `load`.
  PlaneField& workspace() { return planes_; }

  /// A collective: -2 log |det A| over the odd sites, which the even-odd operator leaves out of two flavours' action.
  ExactSum oddAction() const;

 private:
  double coefficient_;
  PlaneField planes_;
  CloverField<double> term_;
  CloverField<double> inverse_;
  Array<double> actions_;  ///< Of each owned site.
};

}  // namespace reprotune::lattice
