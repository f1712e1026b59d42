#pragma once

#include <cstdint>
#include <stdexcept>

#include <reprotune/exact_sum.hpp>

#include "lattice/math/random.hpp"
#include "lattice/solver/solver.hpp"

namespace reprotune::lattice {

/// All ranks throw it together.
struct NotConverged : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Tolerances {
  double action = 1e-12;
  double force = 1e-9;  ///< A loose one lowers the acceptance, but leaves the algorithm exact.
};

/// Two flavours of equal mass: det D^2 = det A_odd^2 det Q^2, with one pseudofermion φ for the second factor. All calls
/// are collectives.
class TwoFlavours {
 public:
  TwoFlavours(Lattice& lattice, const FermionSettings& settings, const Tolerances& tolerances);

  /// Draws φ, and returns the action.
  ExactSum refresh(const LinkField& gauge, const Draw& draw);
  /// φ† Q^-2 φ - 2 log |det A_odd|
  ExactSum action(const LinkField& gauge);
  /// Lets the force act for that time.
  void kick(const LinkField& gauge, double time, LinkField& momenta);

  /// Of all solves since `refresh`.
  std::int64_t iterations() const { return iterations_; }

 private:
  /// From y = Q^-1 φ.
  ExactSum actionOf(const Spinor<double>& y);
  void account(const krylov::Result& result);

  Tolerances tolerances_;
  Solver solver_;
  Spinor<double> phi_;
  FullSpinor x_;
  FullSpinor y_;
  std::int64_t iterations_ = 0;
};

}  // namespace reprotune::lattice
