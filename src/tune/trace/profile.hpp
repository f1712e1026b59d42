#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

using CallCounts = std::unordered_map<const Entry*, std::int64_t>;

/// The text of a profile in the layout of QUDA's `profile_N.tsv`. A kernel's total is its calls times its tuned time.
std::string formatProfile(const CallCounts& calls, const std::string& device);

}  // namespace reprotune::detail
