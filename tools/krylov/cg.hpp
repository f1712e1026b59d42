#pragma once

#include "krylov/monitor.hpp"
#include "krylov/system.hpp"

namespace reprotune::krylov {

/// Preconditioned conjugate gradients, for a Hermitian positive definite operator: a cycle for `refine`. An iteration
/// has two reductions, and allocates nothing.
template <class Vector, class Scalar>
class Cg {
 public:
  explicit Cg(System<Vector, Scalar>& system) : system_(system), p_(system.makeVector()), q_(system.makeVector()) {}

  void operator()(Vector& r, Vector& x, Monitor& monitor) {
    start(r, x);
    // The residual grows by at most the condition number, which past this means a matrix that is singular in doubles.
    const double mostGrowth = 1e20 * sums_.preconditioned;
    while (monitor.wantsMore() && sums_.preconditioned > 0) {
      const double pq = curvature();
      if (!monitor.acceptCurvature(pq)) return;
      monitor.record(advance(pq, r, x));
      if (sums_.preconditioned > mostGrowth) {
        monitor.fail(
            Outcome::notPositiveDefinite,
            "the matrix is not symmetric positive definite: the residual diverges, so it is singular or worse");
      }
    }
  }

  // The steps alone, with no test of convergence: `start`, and then `advance(curvature(), r, x)` for each iteration.

  /// r is the residual of x.
  void start(Vector& r, Vector& x) {
    system_.zero(p_);
    sums_ = system_.updateResidual(0, p_, r);
    system_.updateDirection(0, 0, r, p_, x);
  }

  /// p^H A p, for the current direction.
  double curvature() { return system_.applyDot(p_, q_); }

  /// Moves along the current direction, and returns r^H r.
  double advance(double pq, Vector& r, Vector& x) {
    const double before = sums_.preconditioned;
    const double alpha = before / pq;
    sums_ = system_.updateResidual(alpha, q_, r);
    system_.updateDirection(alpha, sums_.preconditioned / before, r, p_, x);
    return sums_.plain;
  }

 private:
  System<Vector, Scalar>& system_;
  Vector p_;
  Vector q_;
  ResidualSums sums_;
};

}  // namespace reprotune::krylov
