// The exact all-reduce of an array on the host. An element travels as the digits of an ExactSum, but only as those that
// some rank's data reach, which for data of similar size are three or four of the 68.

#include <algorithm>
#include <array>
#include <vector>

#include <reprotune/collectives.hpp>

#include "tune/backend/ieee_scope.hpp"

namespace reprotune {
namespace {

constexpr std::size_t elementsAtOnce = 16384;

/// These flags share one word, as counts of ranks. Every rank has a term, so that flag stays at home.
constexpr std::array travellingFlags{detail::sawPlusInfinity, detail::sawMinusInfinity, detail::sawOtherThanMinusZero};
constexpr unsigned bitsOfFlagCount = 21;

/// The digits [first, last], which may be none.
struct DigitWindow {
  int first, last;

  int digits() const { return last - first + 1; }
};

template <class T>
DigitWindow agreeOnWindow(const Communicator& ranks, std::span<const T> values) {
  DigitWindow own{detail::digitCount, -1};
  for (const T value : values) {
    const detail::TermBits bits(widen(value));
    if (!bits.finite || bits.mantissa == 0) continue;
    const auto lowest = static_cast<int>(bits.position / detail::digitBits);
    own = {std::min(own.first, lowest), std::max(own.last, lowest + 2)};
  }
  std::array<double, 2> bounds{-1.0 * own.first, 1.0 * own.last};
  ranks.allReduceMax(bounds);
  const auto last = static_cast<int>(bounds[1]);
  return {std::min(static_cast<int>(-bounds[0]), last + 1), last};
}

void packElement(double value, DigitWindow window, std::int64_t* packed) {
  ExactSum term;
  term.add(value);
  detail::normalize(term.words(), window.first, window.last);
  std::int64_t flags = 0;
  for (std::size_t f = 0; f < travellingFlags.size(); ++f)
    flags |= term.words()[travellingFlags[f]] << (f * bitsOfFlagCount);
  packed[0] = flags;
  std::copy_n(term.words() + window.first, window.digits(), packed + 1);
}

template <class T>
T unpackElement(const std::int64_t* packed, DigitWindow window) {
  ExactSum total;
  std::int64_t* words = total.words();
  words[detail::sawTerm] = 1;
  for (std::size_t f = 0; f < travellingFlags.size(); ++f) {
    words[travellingFlags[f]] = packed[0] >> (f * bitsOfFlagCount) & ((1 << bitsOfFlagCount) - 1);
  }
  std::copy_n(packed + 1, window.digits(), words + window.first);
  return detail::roundSum<T>(words, window.first, detail::normalize(words, window.first, window.last));
}

}  // namespace

template <class T>
void allReduce(const Communicator& ranks, std::span<T> values) {
  if (ranks.size() >= 1 << bitsOfFlagCount) throw Error("an all-reduce of an array takes fewer than 2^21 ranks");
  const detail::IeeeScope ieee;
  std::vector<std::int64_t> packed;
  while (!values.empty()) {
    const std::span<T> piece = values.first(std::min(values.size(), elementsAtOnce));
    const DigitWindow window = agreeOnWindow<T>(ranks, piece);
    const std::size_t width = 1 + window.digits();
    packed.resize(piece.size() * width);
    for (std::size_t i = 0; i < piece.size(); ++i) packElement(widen(piece[i]), window, &packed[i * width]);
    ranks.allReduceSum(packed);
    for (std::size_t i = 0; i < piece.size(); ++i) piece[i] = unpackElement<T>(&packed[i * width], window);
    values = values.subspan(piece.size());
  }
}

#define REPROTUNE_HOST_ALL_REDUCE(T) template void allReduce(const Communicator&, std::span<T>);
REPROTUNE_FOR_STORAGE_TYPES(REPROTUNE_HOST_ALL_REDUCE)

}  // namespace reprotune
