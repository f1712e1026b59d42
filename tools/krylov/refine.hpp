#pragma once

#include <utility>

#include "krylov/monitor.hpp"
#include "krylov/system.hpp"

namespace reprotune::krylov {

/// Solves A x = b from the guess in x, by adding corrections until the true residual is small enough.
///
/// `cycle(r, e, monitor)` finds a correction: it receives e = 0, works on A e = r while `monitor.wantsMore()`, and may
/// overwrite r. It can be any solver of this directory, or one that converts to a lower precision and calls one.
/// Summing a correction apart from x keeps its rounding errors small beside those of x.
template <class Vector, class Scalar, class Cycle>
Result refine(System<Vector, Scalar>& system, const Vector& b, Vector& x, Cycle&& cycle, const Controls& controls,
              std::int64_t iterationsSpent = 0) {
  Vector r = system.makeVector();
  Vector e = system.makeVector();
  const double rhsNorm2 = system.norm2(b);
  if (rhsNorm2 == 0) system.zero(x);
  Monitor monitor(controls, rhsNorm2, iterationsSpent);
  while (true) {
    system.apply(x, r);
    system.axpby(1, b, -1, r);
    if (std::optional<Result> result = monitor.judge(system.norm2(r))) return std::move(*result);
    system.zero(e);
    cycle(r, e, monitor);
    system.axpy(1, e, x);
  }
}

}  // namespace reprotune::krylov
