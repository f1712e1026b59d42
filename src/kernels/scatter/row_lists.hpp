#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/scatter/job.hpp"

/// A counting sort of the rows by slot. Neither the lists nor the rows in a list come in any fixed order, which no sum
/// depends on, so it needs no scan.
namespace reprotune::detail {

/// The longest list that one GPU thread adds alone.
constexpr std::size_t maxShortList = 128;

/// The rows that go to one slot.
struct RowList {
  std::uint64_t slot, start, length;
};

/// A view of the lists of all slots that receive anything.
struct RowLists {
  enum Counter { listedRows, shortLists, longLists, counterWords };

  std::size_t capacity;
  std::uint64_t* counters;
  RowList* lists;  ///< Short ones from the front, and long ones from the back.
  std::uint64_t* rows;

  RowLists(std::uint64_t* memory, const ScatterShape& shape)
      : capacity(std::min(shape.count, shape.slots)),
        counters(memory),
        lists(reinterpret_cast<RowList*>(memory + counterWords + shape.count)),
        rows(memory + counterWords) {}

  static std::size_t wordsFor(const ScatterShape& shape) {
    return counterWords + shape.count + std::min(shape.count, shape.slots) * sizeof(RowList) / sizeof(std::uint64_t);
  }
  /// What the sort needs besides.
  static std::size_t sortingWordsFor(const ScatterShape& shape) { return shape.slots + shape.count; }

  REPROTUNE_HOST_DEVICE RowList& longList(std::size_t number) const { return lists[capacity - 1 - number]; }
};

struct RowSort {
  Routing routing;
  RowLists result;
  std::uint64_t* ofSlot;  ///< First its list's length, and then its start.
  std::uint64_t* place;   ///< Of each row in its list.
};

struct CountRows : RowSort {
  REPROTUNE_HOST_DEVICE void operator()(std::size_t row) const {
    const std::uint64_t slot = routing.index[row];
    if (routing.accepts(row, slot)) place[row] = fetchAdd(ofSlot + slot, 1);
  }
};

/// The first row of each list makes room for it.
struct OpenLists : RowSort {
  REPROTUNE_HOST_DEVICE void operator()(std::size_t row) const {
    if (routing.refused() || place[row] != 0) return;
    const std::uint64_t slot = routing.index[row], length = ofSlot[slot];
    const bool isShort = length <= maxShortList;
    const std::uint64_t start = takeFrom(result.counters + RowLists::listedRows, length);
    const std::uint64_t asShort = takeFrom(result.counters + RowLists::shortLists, isShort ? 1 : 0);
    const std::uint64_t asLong = takeFrom(result.counters + RowLists::longLists, isShort ? 0 : 1);
    (isShort ? result.lists[asShort] : result.longList(asLong)) = {slot, start, length};
    ofSlot[slot] = start;
  }
};

struct FillLists : RowSort {
  REPROTUNE_HOST_DEVICE void operator()(std::size_t row) const {
    if (!routing.refused()) result.rows[ofSlot[routing.index[row]] + place[row]] = row;
  }
};

/// A bad index leaves no lists.
inline void sortRows(const StepRunner& run, const Routing& routing, const RowLists& result, std::uint64_t* memory) {
  const RowSort sort{routing, result, memory, memory + routing.slots};
  run.zero(result.counters, RowLists::counterWords);
  run.zero(sort.ofSlot, routing.slots);
  run(routing.count, CountRows{sort});
  run(routing.count, OpenLists{sort});
  run(routing.count, FillLists{sort});
}

}  // namespace reprotune::detail
