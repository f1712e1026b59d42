#pragma once

#include <cstddef>
#include <vector>

#include "common/ranks.hpp"
#include "solve/host_matrix.hpp"
#include "solve/partition.hpp"

namespace reprotune::solve {

/// Which values a rank trades with others before it can multiply. A vector holds this rank's rows and then its ghosts,
/// the rows of other ranks that it needs, in ascending order.
struct HaloPlan {
  /// A run of the outgoing values, or of the ghosts.
  struct Message {
    int peer;
    std::size_t first;
    std::size_t count;
  };

  std::size_t ghosts = 0;
  std::vector<Index> outgoingRows;  ///< Local numbers, for one message after another.
  std::vector<Message> sends;
  std::vector<Message> receives;
  RowRange interior;  ///< The longest run of local rows that need no ghost.
};

/// A collective. It also turns the matrix's columns into positions in a vector. Each row keeps its order of entries,
/// and so adds the same way on any number of ranks.
HaloPlan planHalo(HostMatrix& matrix, const Partition& partition, tools::Ranks& ranks);

}  // namespace reprotune::solve
