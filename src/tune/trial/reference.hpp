#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/trial/backup.hpp"
#include "tune/trial/scalars.hpp"
#include "tune/trial/trial_runner.hpp"

namespace reprotune::detail {

struct Mismatch {
  bool unwritten;  ///< The element still holds the poison, or missed its update.
  std::string text;
};

/// The values that one launch left in the outputs, on the host, to judge other launches by.
class ReferenceValues {
 public:
  /// Reads the outputs as they are now.
  ReferenceValues(const TuningTask& task, const Backup& backup);

  /// The first element of the outputs, as they are now, that was skipped or lies beyond the kernel's tolerance.
  std::optional<Mismatch> compare(const TrialRunner& runner) const;

 private:
  struct Output {
    Buffer range;
    Scalars values;
    double allowance;                 ///< The greatest difference that passes.
    std::optional<Scalars> before{};  ///< What the launch found, for a floating `updates` buffer.
    double stepAllowance = 0;         ///< The greatest step from there that a candidate may miss.
  };

  static bool missesUpdate(const Output& output, const Scalars& found, std::size_t index);

  const TuningTask& task_;
  std::vector<Output> outputs_;
};

}  // namespace reprotune::detail
