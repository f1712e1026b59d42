#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

struct CacheHeader {
  std::int64_t version;
};

/// Reads the JSON object that starts the text, and removes it. Throws `Error` with the cause, and then removes nothing.
std::variant<Entry, CacheHeader> takeObject(std::string_view& text);

}  // namespace reprotune::detail
