#pragma once

#include "krylov/system.hpp"

namespace reprotune::krylov {

/// Sets x to a rough solution of A x = r by at most `steps` minimal-residual steps, as for one block of a Schwarz
/// preconditioner. It overwrites r and `work`. If r is zero, the operator is never applied.
template <class Vector, class Scalar>
void minimalResidual(System<Vector, Scalar>& system, Vector& r, Vector& x, Vector& work, int steps) {
  system.zero(x);
  double left = system.norm2(r);
  for (int step = 0; step < steps && left > 0; ++step) {
    system.apply(r, work);
    const double norm2 = system.norm2(work);
    if (!(norm2 > 0)) return;
    const Scalar alpha = system.dot(work, r) / norm2;
    system.axpy(alpha, r, x);
    left = system.axpyNorm2(-alpha, work, r);
  }
}

}  // namespace reprotune::krylov
