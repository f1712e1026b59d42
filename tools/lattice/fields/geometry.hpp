#pragma once

#include <cstdint>
#include <vector>

#include "lattice/fields/decomposition.hpp"

namespace reprotune::lattice {

/// A site's place in this rank's fields.
using Site = std::uint32_t;

/// Fields keep this many sites of one component together: a warp's worth.
constexpr Site tileSites = 32;
constexpr Site wholeTiles(Site sites) { return (sites + tileSites - 1) / tileSites * tileSites; }

/// A direction is 2 mu for forward along the axis mu, and 2 mu + 1 for backward.
constexpr int directions = 8;
constexpr int forward(int mu) { return 2 * mu; }
constexpr int opposite(int direction) { return direction ^ 1; }

enum Parity : int { even, odd };

/// Ghosts are the copies of other ranks' sites. Those across a face are one step away, and those across an edge two.
enum class Reach { faces, edges };

/// The ghosts that come from one neighbouring box, and as many sites that go the opposite way.
struct HaloRegion {
  Box ghosts;  ///< In local coordinates.
  Box sent;
  int from;
  int to;
  Site first;  ///< Counted from the first ghost of one half.
  Site count;
};

/// Numbers this rank's sites. A checkerboard has two halves, the even sites and the odd; any other lattice has one.
/// Each half holds, in this order:
///
/// 1. its owned sites in lexical order, padded to whole tiles, so that vector algebra sees one range;
/// 2. the ghosts across faces, and then those across edges;
/// 3. at least one site that nothing writes, and that therefore stays zero.
class Geometry {
 public:
  Geometry(const Decomposition& decomposition, int rank);

  const Decomposition& decomposition() const { return decomposition_; }
  const Box& whole() const { return decomposition_.whole(); }
  /// This rank's part, in global coordinates. Local coordinates count from its origin.
  const Box& box() const { return box_; }
  bool isSplit(int mu) const { return decomposition_.grid()[mu] > 1; }

  int halves() const { return halves_; }
  // Counts for one half.
  Site owned() const { return static_cast<Site>(box_.volume() / halves_); }
  Site padded() const { return wholeTiles(owned()); }
  Site ghosts(Reach reach) const { return reach == Reach::faces ? faceGhosts_ : allGhosts_; }
  Site stride() const { return wholeTiles(padded() + allGhosts_ + 1); }
  Site zeroSite() const { return stride() - 1; }

  /// For local coordinates, which wrap on an axis that is not split. A point beyond the ghosts gives `zeroSite`.
  Site siteAt(Coordinates point) const;
  /// Calls `visit(site, global coordinates)` for the owned sites, in lexical order.
  template <class Visit>
  void forEachSite(const Visit& visit) const {
    Box{box_.extents}.forEachPoint([&](const Coordinates& point) { visit(siteAt(point), point + box_.origin); });
  }

  /// Faces come first.
  const std::vector<HaloRegion>& regions() const { return regions_; }
  /// For each half in turn, the index in that half of the site that fills each ghost of another rank.
  std::vector<Site> sentSites() const;
  /// For each direction in turn, the neighbour of every site.
  std::vector<Site> neighbours() const;
  /// The index of each owned site in the lexical order of the whole lattice.
  std::vector<std::uint32_t> globalIndices() const;

 private:
  int halfOf(const Coordinates& point) const { return (point[0] + point[1] + point[2] + point[3]) & (halves_ - 1); }
  void addRegions(int rank, int steps);

  Decomposition decomposition_;
  Box box_;
  int halves_;
  std::vector<HaloRegion> regions_;
  std::vector<int> regionByOffset_;
  Site faceGhosts_ = 0;
  Site allGhosts_ = 0;
};

}  // namespace reprotune::lattice
