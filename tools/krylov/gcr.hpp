#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "krylov/monitor.hpp"
#include "krylov/system.hpp"

namespace reprotune::krylov {

/// Flexible GCR, for any operator: a cycle of at most `restart` iterations for `refine`. It keeps two vectors for each
/// iteration of its longest cycle.
template <class Vector, class Scalar>
class Gcr {
 public:
  /// `(r, z)` sets z to a guess of A^-1 r. It need not be linear, nor the same each time.
  using Preconditioner = std::type_identity_t<std::function<void(const Vector&, Vector&)>>;

  Gcr(System<Vector, Scalar>& system, std::size_t restart, Preconditioner precondition)
      : system_(system), restart_(restart), precondition_(std::move(precondition)) {}

  void operator()(Vector& r, Vector& x, Monitor& monitor) {
    std::size_t count = 0;
    for (; count < restart_ && monitor.wantsMore(); ++count) {
      if (!addDirection(count, r)) {
        monitor.fail(Outcome::breakdown, "breakdown in iteration " + std::to_string(monitor.iterations() + 1) +
                                             ": GCR found no new direction, so the residual stagnates; the matrix is "
                                             "singular, or too indefinite for the preconditioner");
        break;
      }
      Direction& next = directions_[count];
      next.step = system_.dot(next.q, r) / next.norm2;
      monitor.record(system_.axpyNorm2(-next.step, next.q, r));
    }
    addSteps(count, x);
  }

 private:
  /// A z = q + the sum of overlaps[i] q_i, and the q are orthogonal.
  struct Direction {
    Vector z;
    Vector q;
    std::vector<Scalar> overlaps;
    double norm2 = 0;
    Scalar step = 0;
  };

  /// Modified Gram-Schmidt. Returns false if no more than rounding errors are left of A z.
  bool addDirection(std::size_t index, const Vector& r) {
    if (index == directions_.size()) {
      directions_.push_back({system_.makeVector(), system_.makeVector(), std::vector<Scalar>(index)});
    }
    Direction& next = directions_[index];
    precondition_(r, next.z);
    system_.apply(next.z, next.q);
    double removed = 0;
    Scalar product = index > 0 ? system_.dot(directions_[0].q, next.q) : 0;
    for (std::size_t i = 0; i < index; ++i) {
      const Direction& earlier = directions_[i];
      const Scalar overlap = next.overlaps[i] = product / earlier.norm2;
      if (i + 1 < index) {
        product = system_.axpyDot(-overlap, earlier.q, next.q, directions_[i + 1].q);
      } else {
        system_.axpy(-overlap, earlier.q, next.q);
      }
      removed += std::real(std::conj(overlap) * overlap) * earlier.norm2;
    }
    next.norm2 = system_.norm2(next.q);
    return std::isfinite(next.norm2) && next.norm2 > 1e-20 * removed;
  }

  /// Back substitution turns steps along the q into steps along the z, which then need no orthogonalising.
  void addSteps(std::size_t count, Vector& x) {
    while (count-- > 0) {
      const Direction& last = directions_[count];
      system_.axpy(last.step, last.z, x);
      for (std::size_t i = 0; i < count; ++i) directions_[i].step -= last.overlaps[i] * last.step;
    }
  }

  System<Vector, Scalar>& system_;
  std::size_t restart_;
  Preconditioner precondition_;
  std::vector<Direction> directions_;
};

}  // namespace reprotune::krylov
