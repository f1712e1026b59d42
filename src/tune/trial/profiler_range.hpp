#pragma once

#include <string>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

/// Marks a scope with an NVTX range, for Nsight. Without CUDA it does nothing.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  /// For the whole of a key's tuning.
  explicit ProfilerRange(const EntryKey& key) : ProfilerRange("reprotune: tuning " + describe(key)) {}
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): it is only without CUDA.
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
};

}  // namespace reprotune::detail
