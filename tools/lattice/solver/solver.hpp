#pragma once

#include <memory>
#include <span>
#include <vector>

#include "krylov/monitor.hpp"
#include "lattice/fermion/dirac.hpp"
#include "lattice/solver/settings.hpp"

namespace reprotune::lattice {

/// The Wilson-clover operator on one gauge field, with its inverse. All calls are collectives. Every solve starts from
/// zero, so its result depends on no earlier one, and it ends on the true residual in double precision.
class Solver {
 public:
  using Vector = Spinor<double>;

  /// Throws unless the lattice is a checkerboard.
  Solver(Lattice& lattice, const FermionSettings& settings);
  ~Solver();

  void load(const LinkField& gauge);

  Dirac<double>& dirac();
  /// Null where csw is 0.
  Clover* clover();

  /// y = Q^-1 b, where the residual is that of Q y.
  krylov::Result invertQ(const Vector& b, Vector& y, double tolerance);
  /// The same, and x = Q^-1 y.
  krylov::Result invertQTwice(const Vector& b, Vector& y, Vector& x, double tolerance);
  /// x[i] = (Q^2 + shifts[i])^-1 b, by multishift CG.
  std::vector<krylov::Result> invertShifted(const Vector& b, std::span<const double> shifts, std::vector<Vector>& x,
                                            double tolerance);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace reprotune::lattice
