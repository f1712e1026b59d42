#include "tune/trial/output_check.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace reprotune::detail {

OutputCheck::OutputCheck(const TuningTask& task, const Backup& backup, TrialRunner& runner)
    : task_(task), backup_(backup), runner_(runner), outputs_(backup.buffers()), numerics_(task.kernel.numerics()) {
  std::erase_if(outputs_, [](const DeclaredBuffer& buffer) { return buffer.role == BufferRole::scratch; });
}

std::optional<double> OutputCheck::setReference(const Candidate& candidate) {
  runner_.setPoisoning(false);
  if (!runner_.run(candidate)) return std::nullopt;
  expected_ = digests();
  if (outputs_.empty()) {
    notChecked_ = "no outputs are declared";
  } else if (showsNothing()) {
    notChecked_ = "the outputs were all zero, NaN or unchanged";
  }

  runner_.setPoisoning(true);
  const std::optional<double> seconds = runner_.run(candidate);
  if (!seconds) return std::nullopt;
  reference_ = candidate;
  if (const Digests poisoned = digests(); poisoned != expected_) explainDifference(poisoned);
  return seconds;
}

/// The reference gave other bits with the poison than without. Either it is racy, or it reads its `writes` buffers or
/// leaves part of them alone; then they are restored from here on, like `updates`.
void OutputCheck::explainDifference(const Digests& poisoned) {
  if (!runner_.canPoison()) markRacy(*reference_);
  runAndExpect(*reference_, poisoned);
  runner_.setPoisoning(false);
  runAndExpect(*reference_, expected_);
  if (numerics_ != Numerics::racy) return;

  values_.emplace(task_, backup_);
  for (const bool poison : {true, false}) {
    runner_.setPoisoning(poison);
    if (!compareValues(*reference_)) return;
  }
  comparable_ = false;
  notChecked_ = "the default differs from itself by more than the tolerance";
}

bool OutputCheck::breaksInvariance() { return numerics_ == Numerics::invariant && digests() != expected_; }

bool OutputCheck::accepts(const Candidate& candidate) {
  if (candidate == *reference_ || outputs_.empty() || !comparable_) return true;
  if (!runner_.run(candidate)) return false;
  const Digests found = digests();
  if (found == expected_) return true;

  const std::optional<Mismatch> mismatch = compareValues(candidate);
  if (!mismatch && digests() != found) markRacy(candidate);
  if (numerics_ == Numerics::invariant && !(mismatch && mismatch->unwritten)) {
    numerics_ = Numerics::orderDependent;
    numericsFinding_ = fmt::format("declared invariant, but {} gives other bits than {}, so it is orderDependent",
                                   toString(candidate), toString(*reference_));
  }
  if (!mismatch) return true;
  const std::string text = fmt::format("{} {}", toString(candidate), mismatch->text);
  task_.log.note(2, fmt::format("{}: {}", describe(task_.key), text));
  if (rejections_++ == 0) firstRejection_ = text;
  return false;
}

void OutputCheck::runAndExpect(const Candidate& candidate, const Digests& earlier) {
  if (runner_.run(candidate) && digests() != earlier) markRacy(candidate);
}

void OutputCheck::markRacy(const Candidate& candidate) {
  if (std::exchange(numerics_, Numerics::racy) == Numerics::racy) return;
  numericsFinding_ = fmt::format("declared {}, but {} gives other bits each time it runs, so it is racy",
                                 toString(task_.kernel.numerics()), toString(candidate));
}

/// Runs the candidate afresh, since the reference's values are fetched only when they are first needed.
std::optional<Mismatch> OutputCheck::compareValues(const Candidate& candidate) {
  if (!values_ && runner_.run(*reference_)) {
    if (digests() != expected_) markRacy(*reference_);
    values_.emplace(task_, backup_);
  }
  if (!values_ || !runner_.run(candidate)) return Mismatch{true, "could not be run again for its check"};
  return values_->compare(runner_);
}

OutputCheck::Digests OutputCheck::digests() const {
  Digests result;
  for (const DeclaredBuffer& output : outputs_) result.push_back(task_.backend.digest(output.range, task_.stream));
  return result;
}

/// Whether the launch that has just run left outputs that a wrong candidate would leave too. It may overwrite them.
bool OutputCheck::showsNothing() {
  std::size_t output = 0;
  for (std::size_t index = 0; index < backup_.buffers().size(); ++index) {
    const auto& [range, role] = backup_.buffers()[index];
    if (role == BufferRole::scratch) continue;
    const std::uint64_t digest = expected_[output++];
    const bool unchanged =
        role == BufferRole::updates && task_.backend.digest(backup_.saved(index), task_.stream) == digest;
    if (!unchanged && !isBlank(range, digest)) return false;
  }
  return true;
}

bool OutputCheck::isBlank(const Buffer& range, std::uint64_t digest) {
  Buffer head = range;
  head.rows = 1;
  head.rowBytes = head.pitch = std::min<std::size_t>(range.rowBytes, 1024);
  const Scalars first(head, task_.backend, task_.stream);
  if (first.largestMagnitude() != 0) return false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first.bits(i) != 0) return Scalars(range, task_.backend, task_.stream).largestMagnitude() == 0;
  }
  // Plain zeros, the usual case, are recognised without bringing the range to the host.
  task_.backend.fill(range, 0, task_.stream);
  return task_.backend.digest(range, task_.stream) == digest;
}

std::string OutputCheck::report() const {
  std::string findings;
  const auto add = [&](const std::string& text, std::string_view advice) {
    findings += findings.empty() ? text : "; " + text;
    if (!advice.empty()) task_.log.warn(fmt::format("{}: {}; {}", describe(task_.key), text, advice));
  };
  if (!numericsFinding_.empty()) {
    add(numericsFinding_, numerics_ == Numerics::racy
                              ? "look for a race, for float atomics, or for state that the kernel does not declare"
                              : "correct the kernel or its declaration");
  }
  if (rejections_ != 0) {
    const std::string others = rejections_ > 1 ? fmt::format(" (and {} more failed the check)", rejections_ - 1) : "";
    add(fmt::format("{}, so it cannot win{}", firstRejection_, others),
        "correct the kernel, or raise its tolerance if rounding explains the difference");
  }
  if (!notChecked_.empty()) add("not checked: " + notChecked_, "");
  return findings;
}

}  // namespace reprotune::detail
