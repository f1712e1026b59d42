#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "krylov/monitor.hpp"

namespace reprotune::krylov {

/// Runs `cycle` only until the residual has fallen by `factor`, or `monitor` has enough. It is for a cycle in a low
/// precision, whose recurrence would otherwise go on long after it has parted from the true residual. If the cycle
/// fails, `refine` finds that the true residual has not fallen.
template <class Vector, class Cycle>
void runPartialCycle(Cycle& cycle, double factor, Vector& r, Vector& e, Monitor& monitor) {
  const double start = monitor.estimate();
  const auto forward = [&](std::int64_t /*iteration*/, double residual) {
    monitor.record(residual * residual * start);
  };
  Monitor own({std::max(factor, std::sqrt(monitor.target() / start)), monitor.iterationsLeft(), forward}, start);
  if (!own.judge(start)) cycle(r, e, own);
}

}  // namespace reprotune::krylov
