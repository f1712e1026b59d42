#pragma once

#include <cstddef>

#include "tune/base/clock.hpp"
#include "tune/trial/trial_runner.hpp"

namespace reprotune::detail {

/// The time that one key's search has taken, for its budget and its progress line.
class TuningClock {
 public:
  TuningClock(const TrialTask& task, const TrialRunner& runner) : task_(task), runner_(runner) {}

  /// With what was excused. It is never less than the backend's own clock says. Neither counts a suspension.
  double elapsedSeconds() const;
  /// As a fraction; 1 or more once it has run out.
  double budgetUsed() const;
  /// Leaves out time that went on loading or compiling code. A negative number takes some of that back.
  void excuse(double seconds) { excused_ += seconds; }
  /// Leaves out the time that `work` takes.
  void excuse(FunctionRef<void()> work);
  /// Prints a line if one is due.
  void showProgress(std::size_t candidates);

 private:
  static constexpr double firstProgressSeconds = 2;
  static constexpr double progressIntervalSeconds = 5;

  const TrialTask& task_;
  const TrialRunner& runner_;
  TickingStopwatch stopwatch_;
  double excused_ = 0;
  double nextProgress_ = firstProgressSeconds;
};

}  // namespace reprotune::detail
