#pragma once

#include <cstdint>
#include <string>

namespace reprotune::test {

/// How the simulated jobs commit to the file that they share.
enum class CommitRule {
  real,
  forgetsToReread,  ///< A planted fault: it judges by what it read at the claim.
  lastWins,         ///< A planted fault: a proposal also replaces an entry of its own generation.
};

/// What happened, added over schedules. It shows that they reach the cases that they are meant to.
struct Happenings {
  std::uint64_t messages = 0;
  std::uint64_t overtaken = 0;
  std::uint64_t relayed = 0;
  std::uint64_t inquiries = 0;
  std::uint64_t lapses = 0;
  std::uint64_t abandons = 0;
  std::uint64_t failedCommits = 0;
  std::uint64_t lostToOtherJob = 0;
};

/// Runs the library's `Peer`s as a job of 2 to 64 ranks, beside a second job on the same file, in a schedule drawn from
/// the seed. Returns the first promise that was broken, or nothing.
std::string simulate(std::uint64_t seed, CommitRule rule, Happenings& happenings);

}  // namespace reprotune::test
