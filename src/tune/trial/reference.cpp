#include "tune/trial/reference.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace reprotune::detail {
namespace {

/// A step of up to this many epsilons of a value can vanish when its terms are added in another order.
constexpr double roundingSteps = 64;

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

/// Among the finite ones.
double largestStep(const Scalars& before, const Scalars& after) {
  double largest = 0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    const double step = std::abs(after.value(i) - before.value(i));
    if (std::isfinite(step)) largest = std::max(largest, step);
  }
  return largest;
}

/// For two scalars whose bits differ.
bool agree(double expected, double found, ElementType type, double allowance) {
  if (std::isinf(allowance) || (std::isnan(expected) && std::isnan(found))) return true;
  if (allowance == 0 && !isFloating(type)) return false;  // Distinct large integers may be equal as doubles.
  return std::abs(found - expected) <= allowance;
}

}  // namespace

ReferenceValues::ReferenceValues(const TuningTask& task, const Backup& backup) : task_(task) {
  for (std::size_t index = 0; index < backup.buffers().size(); ++index) {
    const auto& [range, role] = backup.buffers()[index];
    if (role == BufferRole::scratch) continue;
    const double tolerance = task.kernel.tolerance().value_or(defaultTolerance(range.type));
    outputs_.push_back({range, Scalars(range, task.backend, task.stream), std::isinf(tolerance) ? tolerance : 0});
    if (std::isinf(tolerance) || range.type == ElementType::bytes) continue;

    Output& output = outputs_.back();
    const double partial = isFloating(range.type) ? typicalPartial(range.type, task, backup) : 0;
    output.allowance = tolerance * std::max(output.values.largestMagnitude(), partial);
    if (role != BufferRole::updates || !isFloating(range.type)) continue;
    const Scalars& before = output.before.emplace(backup.saved(index), task.backend, task.stream);
    output.stepAllowance = tolerance * std::max(largestStep(before, output.values), partial);
  }
}

/// An `updates` buffer cannot be poisoned, and its steps may be far below the allowance for its values.
bool ReferenceValues::missesUpdate(const Output& output, const Scalars& found, std::size_t index) {
  if (!output.before || found.bits(index) != output.before->bits(index)) return false;
  const double rounding = roundingSteps * epsilonOf(found.type()) * std::abs(found.value(index));
  return std::abs(output.values.value(index) - found.value(index)) > std::max(output.stepAllowance, rounding);
}

std::optional<Mismatch> ReferenceValues::compare(const TrialRunner& runner) const {
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    const Buffer& range = output.range;
    const Scalars& expected = output.values;
    const Scalars found(range, task_.backend, task_.stream);
    // One raw byte that equals the poison says nothing.
    const bool poisoned = runner.poisons(range) && (sizeOf(range.type) > 1 || !std::isinf(output.allowance));
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found.bits(i) == expected.bits(i)) continue;
      if (poisoned && found.isFilledWith(i, poisonFor(range.type))) {
        return Mismatch{true, fmt::format("leaves element {} of output {} unwritten", i, index + 1)};
      }
      if (missesUpdate(output, found, i)) {
        return Mismatch{true, fmt::format("leaves element {} of output {} unchanged", i, index + 1)};
      }
      if (!agree(expected.value(i), found.value(i), range.type, output.allowance)) {
        return Mismatch{false, fmt::format("gives {} instead of {} at element {} of output {}", found.value(i),
                                           expected.value(i), i, index + 1)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace reprotune::detail
