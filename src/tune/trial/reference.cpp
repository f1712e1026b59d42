#include "tune/trial/reference.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

namespace reprotune::detail {
namespace {

/// The median magnitude that the launch wrote to scratch buffers of this type. Where a sum cancels, its rounding error
/// goes with its partial sums and not with its result. The median passes over markers such as the largest float.
double typicalPartial(ElementType type, const TuningTask& task, const Backup& backup) {
  std::vector<double> magnitudes;
  for (std::size_t index = 0; index < backup.buffers().size(); ++index) {
    const DeclaredBuffer& buffer = backup.buffers()[index];
    if (buffer.role != BufferRole::scratch || buffer.range.type != type) continue;
    const Scalars before(backup.saved(index), task.backend, task.stream);
    const Scalars after(buffer.range, task.backend, task.stream);
    for (std::size_t i = 0; i < after.size(); ++i) {
      if (after.bits(i) != before.bits(i) && std::isnormal(after.value(i))) {
        magnitudes.push_back(std::abs(after.value(i)));
      }
    }
  }
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? 0 : magnitudes[(magnitudes.size() - 1) / 2];
}

double allowanceFor(const Scalars& values, const TuningTask& task, const Backup& backup) {
  const double tolerance = task.kernel.tolerance().value_or(defaultTolerance(values.type()));
  if (std::isinf(tolerance)) return tolerance;
  if (values.type() == ElementType::bytes) return 0;
  const double partial = isFloating(values.type()) ? typicalPartial(values.type(), task, backup) : 0;
  return tolerance * std::max(values.largestMagnitude(), partial);
}

/// For two scalars whose bits differ.
bool agree(double expected, double found, ElementType type, double allowance) {
  if (std::isinf(allowance) || (std::isnan(expected) && std::isnan(found))) return true;
  if (allowance == 0 && !isFloating(type)) return false;  // Distinct large integers may be equal as doubles.
  return std::abs(found - expected) <= allowance;
}

}  // namespace

ReferenceValues::ReferenceValues(const TuningTask& task, const Backup& backup) : task_(task) {
  for (const DeclaredBuffer& buffer : backup.buffers()) {
    if (buffer.role == BufferRole::scratch) continue;
    Scalars values(buffer.range, task.backend, task.stream);
    const double allowance = allowanceFor(values, task, backup);
    outputs_.push_back({buffer.range, std::move(values), allowance});
  }
}

std::optional<Mismatch> ReferenceValues::compare(const TrialRunner& runner) const {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const auto& [range, expected, allowance] = outputs_[index];
    const Scalars found(range, task_.backend, task_.stream);
    // One raw byte that equals the poison says nothing.
    const bool poisoned = runner.poisons(range) && (sizeOf(range.type) > 1 || !std::isinf(allowance));
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found.bits(i) == expected.bits(i)) continue;
      if (poisoned && found.isFilledWith(i, poisonFor(range.type))) {
        return Mismatch{true, fmt::format("leaves element {} of output {} unwritten", i, index + 1)};
      }
      if (!agree(expected.value(i), found.value(i), range.type, allowance)) {
        return Mismatch{false, fmt::format("gives {} instead of {} at element {} of output {}", found.value(i),
                                           expected.value(i), i, index + 1)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace reprotune::detail
