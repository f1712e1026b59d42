#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>

#include <reprotune/backend.hpp>

/// What the examples share. Each checks its own result, and exits with 1 if it is wrong.
namespace example {

inline void expect(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("it is not true that ") + claim);
}

inline int run(reprotune::FunctionRef<void()> body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

/// For an example whose kernels have no host form. Test runners read the status 77 as "skipped".
inline int runOnGpu(reprotune::FunctionRef<void()> body) {
  if (reprotune::gpuCount() == 0) {
    std::puts("skipped: no GPU");
    return 77;
  }
  setenv("REPROTUNE_BACKEND", "cuda", 1);
  return run(body);
}

}  // namespace example
