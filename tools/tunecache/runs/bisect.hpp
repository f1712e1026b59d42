#pragma once

#include "common/program.hpp"
#include "tunecache/cache_file.hpp"
#include "tunecache/runs/runner.hpp"

namespace reprotune::tools {

struct BisectOptions {
  RunOptions run;
  bool thorough = false;
  bool restart = false;
};

/// `tunecache bisect`. Returns the exit status.
int bisect(const CacheFile& good, const CacheFile& bad, const BisectOptions& options, const Program& program);

}  // namespace reprotune::tools
