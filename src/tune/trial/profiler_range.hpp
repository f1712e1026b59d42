#pragma once

#include <string>

namespace reprotune::detail {

/// Marks a scope with an NVTX range, for Nsight. Without CUDA it does nothing.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): it is only without CUDA.
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

}  // namespace reprotune::detail
