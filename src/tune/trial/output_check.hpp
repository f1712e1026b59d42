#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tune/trial/reference.hpp"
#include "tune/trial/trial_runner.hpp"

namespace reprotune::detail {

/// Judges candidates by their declared outputs, against a reference: the default, or if that cannot run, the first
/// candidate that can. It compares digests, and brings values to the host only where those differ.
class OutputCheck {
 public:
  OutputCheck(const TuningTask& task, const Backup& backup, TrialRunner& runner);

  bool hasReference() const { return reference_.has_value(); }
  /// Runs the reference at least twice, to see whether it repeats itself and writes its `writes` buffers in full.
  /// Returns the seconds of the last run; nothing, and no reference is set, if the candidate is refused.
  std::optional<double> setReference(const Candidate& candidate);

  /// Whether the launch that has just run contradicts a claim to be `invariant`.
  bool breaksInvariance();
  /// Runs the candidate, and tells whether it agrees with the reference within the tolerance.
  bool accepts(const Candidate& candidate);

  /// What the kernel has proved to be so far.
  Numerics numerics() const { return numerics_; }
  /// Warns of what was found, and returns it for the cache.
  std::string report() const;

 private:
  using Digests = std::vector<std::uint64_t>;

  Digests digests() const;
  bool showsNothing();
  bool isBlank(const Buffer& range, std::uint64_t digest);
  void explainDifference(const Digests& poisoned);
  void runAndExpect(const Candidate& candidate, const Digests& earlier);
  void markRacy(const Candidate& candidate);
  std::optional<Mismatch> compareValues(const Candidate& candidate);

  const TuningTask& task_;
  const Backup& backup_;
  TrialRunner& runner_;
  std::vector<DeclaredBuffer> outputs_;
  std::optional<Candidate> reference_;
  Digests expected_;
  std::optional<ReferenceValues> values_;
  bool comparable_ = true;
  Numerics numerics_;
  std::string numericsFinding_;
  std::string firstRejection_;
  std::size_t rejections_ = 0;
  std::string notChecked_;  ///< Why passing the checks is no evidence.
};

}  // namespace reprotune::detail
