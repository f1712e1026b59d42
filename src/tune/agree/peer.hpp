#pragma once

#include <map>
#include <optional>
#include <string>

#include "tune/agree/arbiter.hpp"

namespace reprotune::detail {

/// One rank's part in the protocol, with the arbiter inside on the coordinator. Like the arbiter it is a pure state
/// machine, which the service transport and the simulator both drive.
class Peer {
 public:
  /// `archive` is null except on the coordinator.
  Peer(int rank, const Rules& rules, Archive* archive);

  Ticket claim(Question question, double now);
  Ticket propose(Question question, std::string proposal, double now);
  Ticket leave(double now);
  /// Gives up the claim that was granted for this key, if there is one.
  void abandon(const std::string& key, double now);

  void receive(int from, Message message, double now);
  /// Lets time pass: leases lapse, and requests that take long lead to inquiries.
  void tick(double now);
  /// The messages to send since the last call. None is for this rank.
  Outbox takeOutbox();

  /// Ends a request with its reply, if that has come. Where the coordinator stays silent, the reply is `failed`.
  std::optional<Message> takeReply(Ticket ticket);
  /// Who holds up a request that has waited unusually long; else `nobody`.
  int blocker(Ticket ticket) const { return requests_.at(ticket).blocker; }

 private:
  struct Request {
    Message::Kind kind;
    Question question;
    double interval;  ///< From the last inquiry to the next.
    double nextInquiry;
    /// The sum of the intervals since the last unanswered inquiry. A job that is suspended as a whole adds only one.
    std::optional<double> silentFor{};
    int blocker = nobody;
    std::optional<Message> reply{};
  };

  Ticket open(Message message, double now);
  void inquire(Ticket ticket, Request& request, double now);
  void dispatch(int from, Message message, double now);
  void deliverLocally(double now);

  int rank_;
  Rules rules_;
  std::optional<Arbiter> arbiter_;
  Ticket lastTicket_ = 0;
  std::map<Ticket, Request> requests_;
  std::map<std::string, Ticket> leases_;  ///< By key.
  Outbox pending_;                        ///< May hold messages for this rank.
  Outbox outbox_;
};

}  // namespace reprotune::detail
