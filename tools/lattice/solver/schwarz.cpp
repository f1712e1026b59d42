#include "lattice/solver/schwarz.hpp"

#include <vector>

namespace reprotune::lattice {

SchwarzBlocks::SchwarzBlocks(Lattice& lattice, const Coordinates& extents) {
  const Geometry& geometry = lattice.geometry();
  const auto startsBlock = [&](int mu, int coordinate) {
    return coordinate % extents[mu] == 0 || coordinate == geometry.whole().extents[mu];
  };
  std::vector<std::uint8_t> cuts(lattice.sites().all);
  geometry.forEachSite([&](Site site, const Coordinates& point) {
    for (int mu = 0; mu < 4; ++mu) {
      if (startsBlock(mu, point[mu] + 1)) cuts[site] |= 1U << forward(mu);
      if (startsBlock(mu, point[mu])) cuts[site] |= 1U << opposite(forward(mu));
    }
  });
  cuts_ = {lattice.queue().backend(), cuts};

  bool startsInBlock = false;
  for (int mu = 0; mu < 4; ++mu) startsInBlock = startsInBlock || !startsBlock(mu, geometry.box().origin[mu]);
  straddleRanks_ = lattice.ranks().sum(startsInBlock ? 1 : 0) != 0;
}

}  // namespace reprotune::lattice
