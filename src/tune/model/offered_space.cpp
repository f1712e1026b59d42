#include "tune/model/offered_space.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "tune/model/distinct.hpp"

namespace reprotune::detail {
namespace {

/// A free grid's first value is the default, and the rest are these multiples of the multiprocessor count.
constexpr std::array<unsigned, 10> blocksPerMultiprocessor{1, 2, 3, 4, 6, 8, 12, 16, 32, 128};
/// Smaller grids are tried too, where a block then has at most this many elements.
constexpr std::uint64_t mostForLoneBlock = 8192;

std::vector<double> coordinatesOf(const Dim3& size) { return {1.0 * size.x, 1.0 * size.y, 1.0 * size.z}; }

/// A knob that is absent counts as 0.
std::vector<double> coordinatesOf(const std::optional<KnobValue>& value) {
  if (!value) return {0};
  const auto* number = std::get_if<std::int64_t>(&*value);
  return number != nullptr ? std::vector{static_cast<double>(*number)} : std::vector<double>{};
}

std::optional<KnobValue> valueIn(const Candidate& candidate, const std::string& name) {
  const auto knob = std::ranges::find(candidate.knobs, name, &Knob::name);
  return knob != candidate.knobs.end() ? std::optional(knob->value) : std::nullopt;
}

struct AnyOrder {
  bool operator()(const Dim3& a, const Dim3& b) const { return std::tie(a.x, a.y, a.z) < std::tie(b.x, b.y, b.z); }
  bool operator()(const auto& a, const auto& b) const { return a < b; }
};

/// The distinct values of one field, as they first appear. Each point gains the index of its candidate's.
template <class Field>
auto axisOf(const std::vector<Candidate>& candidates, std::vector<OfferedSpace::Point>& points, const Field& field) {
  using Value = decltype(field(candidates.front()));
  std::vector<Value> values;
  std::map<Value, std::size_t, AnyOrder> places;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const auto [place, isNew] = places.try_emplace(field(candidates[i]), values.size());
    if (isNew) values.push_back(place->first);
    points[i].push_back(place->second);
  }
  return values;
}

}  // namespace

OfferedSpace::OfferedSpace(const DeviceSpace& space) : space_(space), values_(space.values()) {
  if (values_.list) {
    takeAxesFrom(*values_.list);
    return;
  }
  blocks_ = values_.blocks;
  grids_ = values_.gridKind == GridKind::listed ? values_.grids : std::vector{Dim3()};
  if (values_.gridKind == GridKind::free) offerFreeGrids();
  sharedBytes_ = values_.sharedBytes;
  for (const SpaceValues::KnobAxis& axis : values_.knobs) {
    const std::span<const KnobValue> values = values_.valuesOf(axis);
    knobs_.push_back({values_.nameOf(axis), {values.begin(), values.end()}});
  }
}

void OfferedSpace::takeAxesFrom(const CandidateList& list) {
  const std::vector<Candidate>& all = list.all();
  std::set<std::string> names;
  for (const Candidate& candidate : all) {
    for (const Knob& knob : candidate.knobs) names.insert(knob.name);
  }
  std::vector<Point> points(all.size());
  for (Point& point : points) point.reserve(firstKnobAxis + names.size());
  const bool listsGrids = values_.gridKind == GridKind::listed;
  blocks_ = axisOf(all, points, [](const Candidate& each) { return each.block; });
  grids_ = axisOf(all, points, [&](const Candidate& each) { return listsGrids ? each.grid : Dim3(); });
  sharedBytes_ = axisOf(all, points, [&](const Candidate& each) { return values_.sharedRule ? 0 : each.sharedBytes; });
  for (const std::string& name : names) {
    knobs_.push_back({name, axisOf(all, points, [&](const Candidate& each) { return valueIn(each, name); })});
  }
  // Candidates that differ only in what the space derives are one.
  const auto hash = [](const Point& point) {
    std::size_t sum = 0;
    for (const std::size_t index : point) sum = sum * 0x9e3779b97f4a7c15U + index;
    return sum;
  };
  forEachDistinct(std::span<const Point>(points), hash, [&](const Point& point) { listed_.push_back(point); });
}

void OfferedSpace::offerFreeGrids() {
  const unsigned multiprocessors = space_.device().multiprocessors;
  grids_ = {std::min(defaultFreeGrid, values_.maxBlocks)};
  for (unsigned few = 1; few < std::min(multiprocessors, values_.maxBlocks); few *= 4) {
    if (values_.extent.x <= few * mostForLoneBlock) grids_.emplace_back(few);
  }
  for (const unsigned multiple : blocksPerMultiprocessor) {
    const Dim3 grid = std::min(multiple * multiprocessors, values_.maxBlocks);
    if (std::ranges::count(grids_, grid) == 0) grids_.push_back(grid);
  }
}

bool OfferedSpace::keepToDefaultBlock() {
  if (values_.usualBlocks) blocks_.resize(1);
  return values_.usualBlocks;
}

std::vector<std::size_t> OfferedSpace::axisSizes() const {
  std::vector<std::size_t> sizes{blocks_.size(), grids_.size(), sharedBytes_.size()};
  for (const KnobAxis& knob : knobs_) sizes.push_back(knob.values.size());
  return sizes;
}

std::vector<double> OfferedSpace::coordinates(std::size_t axis, std::size_t index) const {
  if (axis == blockAxis) return coordinatesOf(blocks_[index]);
  if (axis == gridAxis) return coordinatesOf(grids_[index]);
  if (axis == sharedAxis) return {static_cast<double>(sharedBytes_[index])};
  return coordinatesOf(knobs_[axis - firstKnobAxis].values[index]);
}

std::optional<Candidate> OfferedSpace::at(const Point& point) const {
  Candidate candidate{blocks_[point[blockAxis]], grids_[point[gridAxis]], sharedBytes_[point[sharedAxis]]};
  for (std::size_t i = 0; i < knobs_.size(); ++i) {
    const std::optional<KnobValue>& value = knobs_[i].values[point[firstKnobAxis + i]];
    if (value) candidate.knobs.push_back({knobs_[i].name, *value});
  }
  if (values_.gridKind == GridKind::free) {
    // Grids with more threads than elements are all cut to one size; the first of them stands for the rest.
    const unsigned enough = blocksToCover(values_.extent.x, static_cast<unsigned>(candidate.block.count()));
    const auto isEnough = [&](const Dim3& grid) { return grid.x >= enough; };
    if (isEnough(candidate.grid) && std::ranges::any_of(std::span(grids_).first(point[gridAxis]), isEnough)) {
      return std::nullopt;
    }
    candidate.grid.x = std::min(candidate.grid.x, enough);
  }
  TuneParam param = candidate.param();
  if (space_.fitListed(param) != Misfit::none) return std::nullopt;
  candidate.grid = param.grid;
  candidate.sharedBytes = param.sharedBytes;
  if (std::ranges::all_of(point, [](std::size_t index) { return index == 0; })) return candidate;
  if (values_.isWorthTrying && !values_.isWorthTrying(param)) return std::nullopt;
  return isLeftOut(candidate) ? std::nullopt : std::optional(std::move(candidate));
}

bool OfferedSpace::isLeftOut(const Candidate& candidate) const { return std::ranges::count(leftOut_, candidate) != 0; }

OfferedSpace::Point OfferedSpace::nearest(const Candidate& candidate) const {
  const Candidate whole = space_.completed(candidate);
  const std::vector<std::size_t> sizes = axisSizes();
  std::vector<std::vector<double>> distances(sizes.size());
  const auto measure = [&](std::size_t axis, const std::vector<double>& wanted, const auto& isSame) {
    for (std::size_t index = 0; index < sizes[axis]; ++index) {
      const std::vector<double> have = coordinates(axis, index);
      const bool haveNumbers = !have.empty() && have.size() == wanted.size();
      double distance = haveNumbers || isSame(index) ? 0 : 1;
      for (std::size_t i = 0; haveNumbers && i < have.size(); ++i)
        distance += std::abs(std::asinh(have[i]) - std::asinh(wanted[i]));
      distances[axis].push_back(distance);
    }
  };
  const auto never = [](std::size_t) { return false; };
  measure(blockAxis, coordinatesOf(whole.block), never);
  measure(gridAxis, coordinatesOf(whole.grid), never);
  measure(sharedAxis, {static_cast<double>(whole.sharedBytes)}, never);
  for (std::size_t i = 0; i < knobs_.size(); ++i) {
    const std::optional<KnobValue> wanted = valueIn(whole, knobs_[i].name);
    measure(firstKnobAxis + i, wanted ? coordinatesOf(wanted) : std::vector<double>{},
            [&](std::size_t index) { return knobs_[i].values[index] == wanted; });
  }

  if (!listed_.empty()) {
    return *std::ranges::min_element(listed_, {}, [&](const Point& point) {
      double sum = 0;
      for (std::size_t axis = 0; axis < point.size(); ++axis) sum += distances[axis][point[axis]];
      return sum;
    });
  }
  Point point;
  for (const std::vector<double>& along : distances) point.push_back(std::ranges::min_element(along) - along.begin());
  return point;
}

}  // namespace reprotune::detail
