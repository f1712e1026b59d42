#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "tunecache/cache_file.hpp"

namespace reprotune::tools {

/// The options by which `show` and `remove` choose rows. A row must pass all that are given.
class RowFilter {
 public:
  void addOptionsTo(CLI::App& command);
  bool isEmpty() const { return !pattern_ && classes_.empty() && !pinned_; }
  /// In the order of their keys.
  std::vector<const Row*> select(const CacheFile& cache) const;

 private:
  std::optional<std::string> pattern_;
  std::vector<std::string> classes_;
  bool pinned_ = false;
};

}  // namespace reprotune::tools
