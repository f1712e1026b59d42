#pragma once

#include <nlohmann/json_fwd.hpp>

#include "solve/solution.hpp"

namespace reprotune::solve {

/// A collective: what `--json` prints.
nlohmann::ordered_json makeReport(const Request& request, const Partition& partition, const Solution& solution,
                                  const tools::Ranks& ranks, const Tuner& tuner);

/// The same for a reader, on standard output.
void printSummary(const nlohmann::ordered_json& report);

}  // namespace reprotune::solve
