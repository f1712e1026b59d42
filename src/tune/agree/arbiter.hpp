#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tune/agree/message.hpp"
#include "tune/agree/rules.hpp"

namespace reprotune::detail {

/// The decisions that a job shares with other jobs.
class Archive {
 public:
  virtual ~Archive() = default;

  /// The answer, if this job or another has committed one. It does not throw.
  virtual std::optional<std::string> lookUp(const Question& question) = 0;
  /// Commits the proposal unless the question has an answer, and returns what stands.
  virtual std::string commit(const Question& question, const std::string& proposal) = 0;
};

/// The coordinator's half of the protocol. It has no clock, network or file: times and messages come in as arguments,
/// and replies go into an outbox. Messages may arrive in any order.
class Arbiter {
 public:
  Arbiter(const Rules& rules, Archive& archive) : rules_(rules), archive_(archive), leavers_(rules.ranks) {}

  void receive(int from, const Message& message, double now, Outbox& outbox);
  /// Hands lapsed leases on.
  void tick(double now, Outbox& outbox);

 private:
  /// An open question. It always has a holder.
  struct Contest {
    Address holder;
    double expiry = 0;
    std::list<Address> waiters;
  };
  using Contests = std::map<Question, Contest>;

  void claim(Address from, const Question& question, double now, Outbox& outbox);
  void propose(Address from, const Message& proposal, double now, Outbox& outbox);
  void abandon(Address claimant, double now, Outbox& outbox);
  void leave(Address from, Outbox& outbox);
  void inquire(Address from, const Question& question, Outbox& outbox);

  bool answerFromMemory(Address to, const Question& question, Outbox& outbox) const;
  void handOn(Contests::iterator contest, int lapsed, double now, Outbox& outbox);
  void settle(const Question& question, std::string answer, Outbox& outbox);

  Rules rules_;
  Archive& archive_;
  /// Kept apart from the archive, where another job may replace an entry that some of these ranks already use.
  std::map<Question, std::string> answers_;
  Contests contests_;
  std::vector<std::optional<Ticket>> leavers_;  ///< By rank.
  int firstStayer_ = 0;                         ///< The lowest rank that has not left.
};

}  // namespace reprotune::detail
