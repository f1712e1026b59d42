#pragma once

#include <string>

#include "common/program.hpp"
#include "tunecache/runs/runner.hpp"
#include "tunecache/runs/verdict.hpp"

namespace reprotune::tools {

struct VerifyOptions {
  RunOptions run;
  Guarantee expected = Guarantee::exact;
  int shuffles = 2;
  bool noTrace = false;
  std::string record;
  std::string against;
  std::string junit;
};

/// `tunecache verify`. Returns the exit status.
int verify(const VerifyOptions& options, const Program& program);

}  // namespace reprotune::tools
