#pragma once

#include <optional>

#include "lattice/fields/box.hpp"

namespace reprotune::lattice {

/// How a periodic lattice is cut into one box for each rank. The boxes need not be equal.
class Decomposition {
 public:
  /// Without a `grid`, it takes the one with the least work and surface for a rank. Throws if the grid does not fit the
  /// lattice or the ranks.
  Decomposition(const Coordinates& extents, int ranks, const std::optional<Coordinates>& grid = std::nullopt);

  const Box& whole() const { return whole_; }
  const Coordinates& grid() const { return grid_.extents; }
  /// Whether every box has even extents, as fermions need. It is so wherever the grid allows.
  bool isCheckerboard() const;

  Box boxOf(int rank) const;
  /// The rank that many boxes away.
  int rankBeside(int rank, const Coordinates& offset) const;

 private:
  void chooseGrid(int ranks);

  Box whole_;
  Box grid_;
};

}  // namespace reprotune::lattice
