#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reprotune::detail {

/// What ranks agree on: a key's decision of at least one generation. A job answers each question once. The protocol
/// treats keys and decisions as opaque text.
struct Question {
  std::string key;
  std::int64_t generation = 0;

  auto operator<=>(const Question&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm in clang-tidy 14.
};

/// Numbers one rank's requests, so that a late or repeated reply cannot be taken for another's.
using Ticket = std::uint32_t;

struct Address {
  int rank = 0;
  Ticket ticket = 0;

  bool operator==(const Address&) const = default;
};

constexpr int nobody = -1;

struct Message {
  enum class Kind : std::uint8_t {
    // To the coordinator.
    claim,    ///< Answered by `granted` or `decided`, perhaps much later.
    propose,  ///< `text` is the proposal. Answered by `decided` or `failed`.
    abandon,  ///< Withdraws the claim with this ticket.
    leave,    ///< The rank has entered `finalize`. Answered by `dismissed` once all have.
    inquire,  ///< A request is taking long. Answered at once, by `held` or `decided`.
    // From the coordinator, or from a relay.
    granted,  ///< `rank` is the holder whose lease lapsed, if one did.
    held,     ///< `rank` is the one that everybody waits for.
    decided,  ///< `text` is the decision, to be passed on to `relay`.
    failed,   ///< `text` is the cause.
    dismissed,
  };

  Kind kind = Kind::claim;
  Ticket ticket = 0;
  Question question = Question();  // With braces, GCC 12 gives a false warning at -O3.
  std::string text{};
  int rank = nobody;
  std::vector<Address> relay{};

  bool isForCoordinator() const { return kind <= Kind::inquire; }
};

struct Envelope {
  int to = 0;
  Message message;
};

using Outbox = std::vector<Envelope>;

/// Sends a decision to at most `fanOut` of the waiters, each of which passes it on to an equal share of the rest.
void announce(const std::string& decision, std::span<const Address> waiters, std::size_t fanOut, Outbox& outbox);

/// In the byte order of the machine, which all ranks of a job share.
std::string encode(const Message& message);
Message decode(std::string_view bytes);

}  // namespace reprotune::detail
