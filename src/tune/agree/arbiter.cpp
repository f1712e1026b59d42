#include "tune/agree/arbiter.hpp"

#include <exception>
#include <utility>

namespace reprotune::detail {

void Arbiter::receive(int from, const Message& message, double now, Outbox& outbox) {
  const Address sender{from, message.ticket};
  switch (message.kind) {
    case Message::Kind::claim:
      return claim(sender, message.question, now, outbox);
    case Message::Kind::propose:
      return propose(sender, message, now, outbox);
    case Message::Kind::abandon:
      return abandon(sender, now, outbox);
    case Message::Kind::leave:
      return leave(sender, outbox);
    default:
      return inquire(sender, message.question, outbox);
  }
}

void Arbiter::tick(double now, Outbox& outbox) {
  for (auto next = contests_.begin(); next != contests_.end();) {
    const auto contest = next++;
    const Contest& state = contest->second;
    if (now >= state.expiry && !state.waiters.empty()) handOn(contest, state.holder.rank, now, outbox);
  }
}

// A waiter gets no reply until there is news, which halves the coordinator's work when all ranks miss at once.
void Arbiter::claim(Address from, const Question& question, double now, Outbox& outbox) {
  if (answerFromMemory(from, question, outbox)) return;
  const auto [contest, isNew] = contests_.try_emplace(question);
  contest->second.waiters.push_back(from);
  if (isNew) handOn(contest, nobody, now, outbox);
}

// Whether the proposer holds the lease plays no part in what is committed.
void Arbiter::propose(Address from, const Message& proposal, double now, Outbox& outbox) {
  const Question& question = proposal.question;
  if (answerFromMemory(from, question, outbox)) return;
  std::string answer;
  try {
    answer = archive_.commit(question, proposal.text);
  } catch (const std::exception& error) {
    outbox.push_back({from.rank, {.kind = Message::Kind::failed, .ticket = from.ticket, .text = error.what()}});
    const auto contest = contests_.find(question);
    if (contest != contests_.end() && contest->second.holder.rank == from.rank) handOn(contest, nobody, now, outbox);
    return;
  }
  settle(question, std::move(answer), outbox);
  answerFromMemory(from, question, outbox);
}

void Arbiter::abandon(Address claimant, double now, Outbox& outbox) {
  for (auto contest = contests_.begin(); contest != contests_.end(); ++contest) {
    if (contest->second.holder == claimant) return handOn(contest, nobody, now, outbox);
  }
  for (auto& [question, contest] : contests_) contest.waiters.remove(claimant);
}

// Dismissals are not relayed: the coordinator stops serving after them, and could not make up for a relay's failure.
void Arbiter::leave(Address from, Outbox& outbox) {
  leavers_[from.rank] = from.ticket;
  while (firstStayer_ < rules_.ranks && leavers_[firstStayer_]) ++firstStayer_;
  if (firstStayer_ < rules_.ranks) return;
  for (int rank = 0; rank < rules_.ranks; ++rank) {
    outbox.push_back({rank, {.kind = Message::Kind::dismissed, .ticket = *leavers_[rank]}});
  }
}

void Arbiter::inquire(Address from, const Question& question, Outbox& outbox) {
  if (answerFromMemory(from, question, outbox)) return;
  int blocker = nobody;
  if (const auto contest = contests_.find(question); contest != contests_.end()) blocker = contest->second.holder.rank;
  if (leavers_[from.rank] == from.ticket && firstStayer_ < rules_.ranks) blocker = firstStayer_;
  outbox.push_back({from.rank, {.kind = Message::Kind::held, .ticket = from.ticket, .rank = blocker}});
}

bool Arbiter::answerFromMemory(Address to, const Question& question, Outbox& outbox) const {
  const auto answer = answers_.find(question);
  if (answer == answers_.end()) return false;
  announce(answer->second, {&to, 1}, 1, outbox);
  return true;
}

// The archive is read before each grant, so that nobody tunes what another job has decided.
void Arbiter::handOn(Contests::iterator contest, int lapsed, double now, Outbox& outbox) {
  Contest& state = contest->second;
  if (state.waiters.empty()) {
    contests_.erase(contest);
  } else if (std::optional<std::string> answer = archive_.lookUp(contest->first)) {
    settle(Question(contest->first), std::move(*answer), outbox);
  } else {
    state.holder = state.waiters.front();
    state.waiters.pop_front();
    state.expiry = now + rules_.lease;
    outbox.push_back(
        {state.holder.rank, {.kind = Message::Kind::granted, .ticket = state.holder.ticket, .rank = lapsed}});
  }
}

void Arbiter::settle(const Question& question, std::string answer, Outbox& outbox) {
  const std::string& standing = answers_.emplace(question, std::move(answer)).first->second;
  const auto contest = contests_.extract(question);
  if (!contest) return;
  const std::list<Address>& waiters = contest.mapped().waiters;
  announce(standing, std::vector(waiters.begin(), waiters.end()), rules_.fanOut, outbox);
}

}  // namespace reprotune::detail
