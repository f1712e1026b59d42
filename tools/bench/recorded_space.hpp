#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/search/search_space.hpp"

namespace reprotune::bench {

/// A search space whose every configuration has been measured.
struct RecordedSpace {
  std::vector<detail::SearchSpace::Axis> axes;
  /// Nothing for a configuration that failed. One that is absent is ruled out.
  std::map<detail::Point, std::optional<double>> times;
  double bestTime = 0;
};

/// Reads a cache file of Kernel Tuner, which may be gzipped. Throws `Error`, naming the file.
RecordedSpace readRecordedSpace(const std::string& path);

}  // namespace reprotune::bench
