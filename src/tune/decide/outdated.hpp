#pragma once

#include <string>

#include "tune/cache/entry.hpp"
#include "tune/model/device_space.hpp"

namespace reprotune::detail {

/// Why an entry that a search has made may no longer be the best.
enum class Outdated {
  no,
  space,    ///< The space may have candidates that the search did not have.
  cores,    ///< The host has other cores.
  starved,  ///< The search had time for a single rival, and the budget is now larger.
  slower,   ///< On a heavier call than the search had, the default is faster.
};

/// For `Entry::searched`: how many candidates the space has, and a hash of them. It keeps the last hashes of
/// `before`, or programs whose spaces differ would take turns at tuning for ever. Constraints count if the
/// space is small, unless they may follow a size that the key does not show.
std::string searchedText(const DeviceSpace& space, bool sizesVary, std::string_view before = {});
/// For `Entry::cores`.
std::int64_t coresOf(const DeviceInfo& device);

/// Whether the entry is a search's choice among several, and so can become outdated.
bool wasSearched(const Entry& entry);
/// What shows without the space.
Outdated outdatedOn(const Entry& entry, const DeviceInfo& device, double budgetMs);
/// A hash cannot tell a space that has only lost candidates from one that has also gained some, so both count.
bool mayHaveGained(const Entry& entry, const DeviceSpace& space, bool sizesVary);

}  // namespace reprotune::detail
