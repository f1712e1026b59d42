#pragma once

#include <chrono>
#include <cstdint>

namespace reprotune::solve {

/// One line on standard error that is rewritten a few times a second, and erased at the end. It shows only on a
/// terminal.
class ProgressLine {
 public:
  explicit ProgressLine(bool wanted);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void update(std::int64_t iteration, double residual);

 private:
  bool shown_;
  std::chrono::steady_clock::time_point due_{};
};

}  // namespace reprotune::solve
