#include <optional>
#include <set>
#include <vector>

#include "lattice/fields/geometry.hpp"
#include "support/support.hpp"

namespace reprotune::lattice {
namespace {

TEST(Decomposition, ChoosesTheLeastSurfaceAndKeepsACheckerboardIfItCan) {
  EXPECT_EQ(toString(Decomposition({24, 24, 24, 64}, 4).grid()), "1x1x1x4");
  EXPECT_EQ(toString(Decomposition({4, 4, 4, 4}, 4).grid()), "1x1x2x2");
  EXPECT_EQ(toString(Decomposition({4, 6, 4, 4}, 3).grid()), "1x3x1x1");
  EXPECT_TRUE(Decomposition({8, 8, 8, 8}, 3).isCheckerboard());
  EXPECT_FALSE(Decomposition({4, 4, 4, 4}, 3).isCheckerboard());
}

TEST(Decomposition, RefusesWhatDoesNotFit) {
  const auto cut = [](int ranks, std::optional<Coordinates> grid) {
    return [=] { return Decomposition({4, 4, 4, 4}, ranks, grid); };
  };
  EXPECT_THAT(cut(5, {}), test::throwsWith("cannot be cut into 5 boxes"));
  EXPECT_THAT(cut(2, {{1, 1, 2, 2}}), test::throwsWith("takes 4 ranks, but this job has 2"));
  EXPECT_THAT(cut(8, {{8, 1, 1, 1}}), test::throwsWith("leaves some ranks no sites"));
  EXPECT_THAT([] { Geometry(Decomposition({128, 128, 128, 128}, 1), 0); }, test::throwsWith("needs more ranks"));
}

/// Each rank's global index for every site, with the ghosts filled as an exchange would.
std::vector<std::vector<std::uint32_t>> exchangeIndices(const std::vector<Geometry>& ranks) {
  std::vector<std::vector<std::uint32_t>> held;
  held.reserve(ranks.size());
  for (const Geometry& rank : ranks) held.push_back(rank.globalIndices());
  for (std::size_t to = 0; to < ranks.size(); ++to) {
    for (std::size_t r = 0; r < ranks[to].regions().size(); ++r) {
      const HaloRegion& received = ranks[to].regions()[r];
      const Geometry& sender = ranks[received.from];
      const HaloRegion& sent = sender.regions()[r];
      EXPECT_EQ(sent.to, to);
      EXPECT_EQ(sent.count, received.count);
      const std::vector<Site> sites = sender.sentSites();
      for (Site n = 0; n < sent.count * sender.halves(); ++n) {
        const Site half = n / sent.count, k = n % sent.count;
        held[to][half * ranks[to].stride() + ranks[to].padded() + received.first + k] =
            held[received.from][half * sender.stride() + sites[half * sender.ghosts(Reach::edges) + sent.first + k]];
      }
    }
  }
  return held;
}

void expectTwoStepsReachTheRightSites(const Coordinates& extents, const Coordinates& grid) {
  const Decomposition cut(extents, static_cast<int>(Box{grid}.volume()), grid);
  std::vector<Geometry> ranks;
  for (std::size_t rank = 0; rank < Box{grid}.volume(); ++rank) ranks.emplace_back(cut, rank);
  const auto held = exchangeIndices(ranks);
  std::set<std::size_t> owned;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::vector<Site> table = ranks[rank].neighbours();
    const auto step = [&](Site site, int direction) { return table[direction * held[rank].size() + site]; };
    const auto moved = [&](Coordinates point, int direction) {
      const int mu = direction / 2;
      point[mu] = (point[mu] + extents[mu] + (direction % 2 == 0 ? 1 : -1)) % extents[mu];
      return point;
    };
    ranks[rank].forEachSite([&](Site site, const Coordinates& point) {
      ASSERT_TRUE(owned.insert(cut.whole().indexOf(point)).second);
      for (int n = 0; n < directions * directions; ++n) {
        const int first = n / directions, second = n % directions;
        if (first / 2 == second / 2) continue;
        const Site corner = step(step(site, first), second);
        ASSERT_EQ(held[rank][corner], cut.whole().indexOf(moved(moved(point, first), second)));
        ASSERT_EQ(step(corner, opposite(first)), step(site, second));
      }
    });
  }
  EXPECT_EQ(owned.size(), cut.whole().volume());
}

TEST(Geometry, TwoStepsReachTheRightSitesOnAnyGrid) {
  expectTwoStepsReachTheRightSites({4, 4, 4, 4}, {2, 2, 2, 2});
  expectTwoStepsReachTheRightSites({8, 2, 6, 4}, {3, 1, 2, 1});
  expectTwoStepsReachTheRightSites({3, 1, 5, 4}, {2, 1, 2, 4});
  expectTwoStepsReachTheRightSites({2, 2, 2, 2}, {1, 1, 1, 1});
}

}  // namespace
}  // namespace reprotune::lattice
