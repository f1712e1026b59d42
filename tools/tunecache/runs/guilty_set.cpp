#include "tunecache/runs/guilty_set.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

namespace reprotune::tools {
namespace {

/// Up to this size, trying to leave out each entry and each pair takes only a few runs.
constexpr std::size_t smallGuiltySet = 4;

std::vector<std::size_t> membersOf(const Mixture& set) {
  std::vector<std::size_t> members;
  for (std::size_t entry = 0; entry < set.size(); ++entry) {
    if (set[entry]) members.push_back(entry);
  }
  return members;
}

Mixture complementOf(Mixture set) {
  set.flip();
  return set;
}

/// A walk from one mixture to another that switches one entry a step to the bad cache.
struct Walk {
  Mixture start;
  std::vector<std::size_t> steps;

  Mixture after(std::size_t count) const {
    Mixture mixture = start;
    for (std::size_t step = 0; step < count; ++step) mixture[steps[step]] = true;
    return mixture;
  }

  /// After how many steps the walk reaches this mixture, if it does.
  std::optional<std::size_t> find(const Mixture& mixture) const {
    std::size_t count = 0;
    while (count < steps.size() && mixture[steps[count]]) ++count;
    return after(count) == mixture ? std::optional(count) : std::nullopt;
  }
};

class GuiltSearch {
 public:
  explicit GuiltSearch(const Bisection& problem) : problem_(problem), none_(problem.entries), guilty_(none_) {
    answers_[none_] = problem.good;
    answers_[complementOf(none_)] = problem.bad;
  }

  std::vector<std::size_t> run() {
    if (problem_.good == problem_.bad) return {};
    if (problem_.suspects > 0 && problem_.suspects < problem_.entries) answer(walkFrom(none_).after(problem_.suspects));

    // One walk is enough where the entries act independently. Each further one finds at least one more entry.
    int walks = 0;
    for (; !explains(guilty_); ++walks) {
      const bool lacksAccomplices = answer(guilty_) != problem_.bad;
      convictAlong(walkFrom(lacksAccomplices ? guilty_ : none_));
    }

    const bool tryPairs = problem_.thorough || mayCancel_ || membersOf(guilty_).size() <= smallGuiltySet;
    if (tryPairs || walks > 1) {
      while (acquitOne() || (tryPairs && acquitTwo())) {
      }
    }
    return membersOf(guilty_);
  }

 private:
  const Answer& answer(const Mixture& mixture) {
    const auto known = answers_.find(mixture);
    return known != answers_.end() ? known->second : answers_.emplace(mixture, problem_.run(mixture)).first->second;
  }

  bool explains(const Mixture& set) {
    return answer(set) == problem_.bad && answer(complementOf(set)) == problem_.good;
  }

  /// Through all entries not yet found guilty.
  Walk walkFrom(const Mixture& start) const { return {start, membersOf(complementOf(guilty_))}; }

  /// Finds the steps at which the answer changes, by halving each stretch whose ends differ. A run is compared with
  /// both ends, so that it can clear either half or neither: that is what a value tells beyond good or bad.
  void convictAlong(const Walk& walk) {
    std::map<std::size_t, Answer> seen;
    for (const auto& [mixture, known] : answers_) {
      if (const auto position = walk.find(mixture)) seen[*position] = known;
    }
    std::set<std::string> leftBehind;
    for (auto from = seen.begin(); std::next(from) != seen.end();) {
      const auto to = std::next(from);
      const bool changes = from->second != to->second;
      if (changes && to->first - from->first > 1) {
        const std::size_t middle = (from->first + to->first) / 2;
        seen[middle] = answer(walk.after(middle));
        continue;
      }
      if (changes) {
        guilty_[walk.steps[from->first]] = true;
        leftBehind.insert(from->second.value);
        // An answer that comes back, or a failure that goes away, is one entry undoing another.
        mayCancel_ = mayCancel_ || leftBehind.contains(to->second.value) || from->second.failed;
      }
      from = to;
    }
  }

  bool acquit(std::size_t first, std::size_t second) {
    Mixture rest = guilty_;
    rest[first] = rest[second] = false;
    if (!explains(rest)) return false;
    guilty_ = rest;
    return true;
  }

  bool acquitOne() {
    const std::vector<std::size_t> members = membersOf(guilty_);
    return std::any_of(members.begin(), members.end(), [this](std::size_t entry) { return acquit(entry, entry); });
  }

  bool acquitTwo() {
    const std::vector<std::size_t> members = membersOf(guilty_);
    for (std::size_t second = 1; second < members.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (acquit(members[first], members[second])) return true;
      }
    }
    return false;
  }

  const Bisection& problem_;
  const Mixture none_;
  Mixture guilty_;
  std::map<Mixture, Answer> answers_;
  bool mayCancel_ = false;
};

}  // namespace

std::vector<std::size_t> findGuiltySet(const Bisection& problem) { return GuiltSearch(problem).run(); }

}  // namespace reprotune::tools
