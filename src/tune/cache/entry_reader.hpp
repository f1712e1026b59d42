#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

struct CacheHeader {
  std::int64_t version;
};

/// Reads one JSON object of a cache. Throws `Error` with the cause.
std::variant<Entry, CacheHeader> parseObject(std::string_view text);

}  // namespace reprotune::detail
