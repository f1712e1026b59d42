#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

/// The winning entry of each key.
class Catalog {
 public:
  /// Null if the key is undecided. Pointers stay valid until that key's entry is replaced.
  const Entry* find(const EntryKey& key) const;
  /// All entries of one kernel, whatever their volume, device or version, in the order of their keys.
  std::vector<const Entry*> named(std::string_view name) const;
  /// In the order of their keys.
  std::vector<const Entry*> entries() const;
  std::size_t size() const;
};

}  // namespace reprotune::detail
