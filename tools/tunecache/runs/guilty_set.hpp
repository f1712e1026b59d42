#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace reprotune::tools {

/// For each entry in which two caches differ, whether a run takes it from the bad one.
using Mixture = std::vector<bool>;

/// What a run gave.
struct Answer {
  std::string value;
  bool failed = false;  ///< It crashed, hung or printed no result, and `value` says which.

  bool operator==(const Answer&) const = default;
};

struct Bisection {
  std::size_t entries = 0;
  std::size_t suspects = 0;  ///< So many entries, at the front, are the likely ones. This never changes the answer.
  Answer good{};             ///< With no entry from the bad cache.
  Answer bad{};              ///< With all of them.
  bool thorough = false;     ///< Try to leave out each entry and each pair, however many are found.
  /// It is called at most once for a mixture, and never for the two above.
  std::function<Answer(const Mixture&)> run{};
};

/// The entries, in ascending order, that explain the whole difference. Runs have confirmed it both ways: taking only
/// them from the bad cache gives the bad answer, and taking all but them gives the good one. Each was also seen to
/// change the answer between two runs that differed in nothing else.
///
/// Such a set is minimal unless the effects of its entries cancel or overlap. Where the runs show a sign of that, and
/// for small sets, it is trimmed until no entry (where they may cancel, no pair either) can be left out.
std::vector<std::size_t> findGuiltySet(const Bisection& problem);

}  // namespace reprotune::tools
