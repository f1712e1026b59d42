#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace reprotune::krylov {

struct Controls {
  double tolerance = 1e-8;  ///< For |b - A x| / |b|.
  std::int64_t maxIterations = 0;
  /// Called after each iteration, with its number and the solver's estimate of the relative residual.
  std::function<void(std::int64_t, double)> progress{};
};

enum class Outcome { converged, iterationLimit, stagnated, notPositiveDefinite, breakdown };

/// "converged", "iteration_limit" and so on.
std::string_view toString(Outcome outcome);

struct Result {
  Outcome outcome = Outcome::converged;
  std::int64_t iterations = 0;
  double residual = 0;  ///< The true one: |b - A x| / |b|, or 0 if b is.
  std::string cause{};  ///< Why it did not converge.

  bool converged() const { return outcome == Outcome::converged; }
};

/// Decides when a solve ends. A solve is a series of cycles. Within one, the solver reports the residual that its
/// recurrence gives; between them, it is judged on the true one. All norms here are squared.
class Monitor {
 public:
  /// `iterations` have been spent already.
  Monitor(Controls controls, double rhsNorm2, std::int64_t iterations = 0);

  /// Takes the true residual. Returns the result if the solve is over, and otherwise starts a cycle.
  std::optional<Result> judge(double norm2);

  /// Whether this cycle should go on.
  bool wantsMore() const;
  /// Ends an iteration.
  void record(double norm2);
  /// Ends the cycle. After a `breakdown` the solve goes on if the cycle has gained something.
  void fail(Outcome outcome, std::string cause);
  /// Returns whether p^H A p is positive and finite, and fails if not.
  bool acceptCurvature(double curvature);

  /// Where this cycle ends.
  double target() const { return target_; }
  std::int64_t iterations() const { return iterations_; }
  std::int64_t iterationsLeft() const { return controls_.maxIterations - iterations_; }
  /// The latest residual, true or by the recurrence.
  double estimate() const { return estimate_; }

 private:
  bool metTarget() const { return !(estimate_ > target_); }
  double relative(double norm2) const;
  void startCycle(double norm2);

  Controls controls_;
  double rhsNorm2_;
  std::int64_t iterations_;
  double estimate_;
  double cycleStart_ = 0;
  double target_ = 0;
  std::optional<double> best_;
  int idleCycles_ = 0;
  std::optional<Result> failure_;
};

}  // namespace reprotune::krylov
