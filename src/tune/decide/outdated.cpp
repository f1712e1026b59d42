#include "tune/decide/outdated.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "tune/trial/searchable.hpp"

namespace reprotune::detail {
namespace {

constexpr double mostEnumerated = 1024;
constexpr std::size_t hashesKept = 4, hashLength = 9;  ///< With the colon before it.

struct Contents {
  double count = 0;
  std::uint64_t hash = 0;  ///< A sum, so that the order of values does not matter.

  std::string countText() const { return fmt::format("{:.0f}", count); }
  std::string hashText() const { return fmt::format(":{:08x}", hash >> 32U); }
};

/// A free grid's values are left out, since they follow the size and the device.
Contents listedIn(const SpaceValues& space) {
  Contents contents{1};
  const auto addAxis = [&](const auto& values, const auto& hash) {
    contents.count *= static_cast<double>(values.size());
    for (const auto& value : values) contents.hash += hash(value);
  };
  if (space.list) {
    addAxis(space.list->all(), [](const Candidate& each) { return hashOf(each.param()); });
    return contents;
  }
  addAxis(space.blocks, [](const Dim3& block) { return hashOf({.block = block}); });
  if (space.gridKind == GridKind::listed) addAxis(space.grids, [](const Dim3& grid) { return hashOf(grid); });
  addAxis(space.sharedBytes, [](std::size_t bytes) { return hashOf({.sharedBytes = bytes}); });
  for (const SpaceValues::KnobAxis& axis : space.knobs) {
    addAxis(space.valuesOf(axis), [&](const KnobValue& value) { return hashOf(space.nameOf(axis), value); });
  }
  return contents;
}

Contents contentsOf(const DeviceSpace& space, bool sizesVary) {
  const SpaceValues& values = space.values();
  Contents contents = listedIn(values);
  if (sizesVary) {
    contents.hash = 0;  // Listed grids may follow the size too, so only the count tells.
    return contents;
  }
  if ((values.constraints.empty() && !values.isWorthTrying) || contents.count > mostEnumerated) return contents;
  const OfferedSpace offered(space);
  const SearchSpace points = searchable(offered);
  const bool hasFreeGrid = values.gridKind == GridKind::free;
  contents = {};
  Walk walk(points);
  while (const std::optional<Point> point = walk.next()) {
    if (hasFreeGrid && (*point)[OfferedSpace::gridAxis] != 0) continue;
    const Candidate candidate = *offered.at(*point);
    TuneParam param = candidate.param();
    if (values.gridKind != GridKind::listed) param.grid = {};
    contents = {contents.count + 1, contents.hash + hashOf(param)};
  }
  return contents;
}

}  // namespace

std::string searchedText(const DeviceSpace& space, bool sizesVary, std::string_view before) {
  const Contents contents = contentsOf(space, sizesVary);
  std::string hashes(before.substr(std::min(before.find(':'), before.size())));
  if (hashes.find(contents.hashText()) == std::string::npos) hashes.insert(0, contents.hashText());
  return contents.countText() + hashes.substr(0, hashesKept * hashLength);
}

std::int64_t coresOf(const DeviceInfo& device) {
  return device.backend == BackendKind::host ? device.multiprocessors : 0;
}

bool wasSearched(const Entry& entry) {
  const std::string_view found = entry.evidence;
  if (entry.shuffleSeed || wasEdited(entry)) return false;
  return found == evidence::bits || found == evidence::tolerance || found == evidence::unchecked ||
         found == evidence::fastest;
}

Outdated outdatedOn(const Entry& entry, const DeviceInfo& device, double budgetMs) {
  if (!wasSearched(entry)) return Outdated::no;
  if (entry.cores != 0 && entry.cores != coresOf(device)) return Outdated::cores;
  return entry.starvedAtMs > 0 && budgetMs >= 2 * entry.starvedAtMs ? Outdated::starved : Outdated::no;
}

bool mayHaveGained(const Entry& entry, const DeviceSpace& space, bool sizesVary) {
  if (!wasSearched(entry) || entry.searched.empty()) return false;
  const Contents contents = contentsOf(space, sizesVary);
  const double searchedCount = std::strtod(entry.searched.c_str(), nullptr);
  if (contents.count > searchedCount) return true;
  // More spaces than there are hashes would push each other's out, so then a smaller one is taken to be a part.
  const bool isFull = entry.searched.size() > hashesKept * hashLength;
  return (contents.count == searchedCount || !isFull) && entry.searched.find(contents.hashText()) == std::string::npos;
}

}  // namespace reprotune::detail
