#include "lattice/fields/geometry.hpp"

#include <algorithm>
#include <stdexcept>

namespace reprotune::lattice {
namespace {

/// Where a neighbouring box can lie.
constexpr Box boxOffsets{{3, 3, 3, 3}, {-1, -1, -1, -1}};
constexpr int noRegion = -1;
/// With their ghosts, which can be 32 times as many, they still fit a `Site`.
constexpr std::size_t mostLocalSites = std::size_t{1} << 26U;

}  // namespace

Geometry::Geometry(const Decomposition& decomposition, int rank)
    : decomposition_(decomposition),
      box_(decomposition.boxOf(rank)),
      halves_(decomposition.isCheckerboard() ? 2 : 1),
      regionByOffset_(boxOffsets.volume(), noRegion) {
  if (decomposition.boxOf(0).volume() > mostLocalSites) {
    throw std::invalid_argument("a rank can hold at most 2^26 sites; a " + toString(whole().extents) +
                                " lattice needs more ranks");
  }
  addRegions(rank, 1);
  faceGhosts_ = allGhosts_;
  addRegions(rank, 2);
}

void Geometry::addRegions(int rank, int steps) {
  boxOffsets.forEachPoint([&](const Coordinates& offset) {
    if (std::count(offset.begin(), offset.end(), 0) != 4 - steps) return;
    Box ghosts{box_.extents}, sent{box_.extents};
    for (int mu = 0; mu < 4; ++mu) {
      if (offset[mu] == 0) continue;
      if (!isSplit(mu)) return;
      ghosts.extents[mu] = sent.extents[mu] = 1;
      ghosts.origin[mu] = offset[mu] > 0 ? box_.extents[mu] : -1;
      sent.origin[mu] = offset[mu] > 0 ? 0 : box_.extents[mu] - 1;
    }
    regionByOffset_[boxOffsets.indexOf(offset)] = static_cast<int>(regions_.size());
    regions_.push_back({ghosts, sent, decomposition_.rankBeside(rank, offset),
                        decomposition_.rankBeside(rank, Coordinates{} - offset), allGhosts_,
                        static_cast<Site>(ghosts.volume() / halves_)});
    allGhosts_ += regions_.back().count;
  });
}

// On a checkerboard the fastest axis of any box here that is longer than 1 is even. Its points therefore come in pairs
// of one even and one odd, and half of the lexical index numbers each parity.
Site Geometry::siteAt(Coordinates point) const {
  Coordinates offset{};
  for (int mu = 0; mu < 4; ++mu) {
    const int extent = box_.extents[mu];
    if (point[mu] >= 0 && point[mu] < extent) continue;
    if (!isSplit(mu)) {
      point[mu] = (point[mu] + extent) % extent;
    } else if (point[mu] == -1 || point[mu] == extent) {
      offset[mu] = point[mu] < 0 ? -1 : 1;
    } else {
      return zeroSite();
    }
  }
  const Site start = halfOf(point) * stride();
  if (offset == Coordinates{}) return start + static_cast<Site>(Box{box_.extents}.indexOf(point) / halves_);
  const int found = regionByOffset_[boxOffsets.indexOf(offset)];
  if (found == noRegion) return zeroSite();
  const HaloRegion& region = regions_[found];
  return start + padded() + region.first + static_cast<Site>(region.ghosts.indexOf(point) / halves_);
}

std::vector<Site> Geometry::sentSites() const {
  std::vector<Site> sites(std::size_t{allGhosts_} * halves_);
  for (const HaloRegion& region : regions_) {
    region.sent.forEachPoint([&](const Coordinates& point) {
      sites[halfOf(point) * allGhosts_ + region.first + region.sent.indexOf(point) / halves_] =
          siteAt(point) % stride();
    });
  }
  return sites;
}

std::vector<Site> Geometry::neighbours() const {
  const std::size_t sites = std::size_t{stride()} * halves_;
  std::vector<Site> table(directions * sites, zeroSite());
  const auto connect = [&](const Coordinates& point) {
    const Site site = siteAt(point);
    for (int mu = 0; mu < 4; ++mu) {
      Coordinates ahead = point;
      ++ahead[mu];
      const Site next = table[forward(mu) * sites + site] = siteAt(ahead);
      if (next != zeroSite()) table[opposite(forward(mu)) * sites + next] = site;
    }
  };
  Box{box_.extents}.forEachPoint(connect);
  for (const HaloRegion& region : regions_) region.ghosts.forEachPoint(connect);
  return table;
}

std::vector<std::uint32_t> Geometry::globalIndices() const {
  std::vector<std::uint32_t> indices(std::size_t{stride()} * halves_);
  forEachSite([&](Site site, const Coordinates& point) { indices[site] = whole().indexOf(point); });
  return indices;
}

}  // namespace reprotune::lattice
