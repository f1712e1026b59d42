#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reprotune {

/// A group of ranks, as the library sees it. `<reprotune/mpi.hpp>` has the one for MPI. Apart from `rank` and `size`,
/// every member is a collective.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  virtual void broadcast(std::span<std::byte> bytes, int root) const = 0;
  /// Every rank's text, by rank. Lengths may differ.
  virtual std::vector<std::string> allGather(std::string_view text) const = 0;
  /// Sums wrap modulo 2^64.
  virtual void allReduceSum(std::span<std::int64_t> values) const = 0;
  virtual void allReduceMax(std::span<double> values) const = 0;

  /// The same ranks, with traffic that the original never sees.
  virtual std::unique_ptr<Communicator> duplicate() const = 0;
};

/// Lets `Tuner` take a foreign handle, such as an `MPI_Comm`, wherever it takes a `Communicator`. A specialisation has
/// `static SomeCommunicator wrap(Handle)`.
template <class Handle>
struct CommunicatorAdapter {};

template <class Handle>
concept CommunicatorHandle = requires(Handle handle) {
  CommunicatorAdapter<Handle>::wrap(handle);
};

}  // namespace reprotune
