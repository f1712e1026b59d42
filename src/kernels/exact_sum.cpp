#include <reprotune/exact_sum.hpp>

#include <cstdlib>

namespace reprotune {

void ExactSum::add(double term) {
  using namespace detail;
  const TermBits bits(term);
  words_[sawTerm] = 1;
  if (!bits.finite || !bits.negative || bits.mantissa != 0) words_[sawOtherThanMinusZero] = 1;
  if (!bits.finite) {
    if (bits.countsAsPlusInfinity()) words_[sawPlusInfinity] = 1;
    if (bits.countsAsMinusInfinity()) words_[sawMinusInfinity] = 1;
    return;
  }
  const unsigned shift = bits.position % digitBits;
  const std::int64_t sign = bits.negative ? -1 : 1;
  std::int64_t* digit = words_ + bits.position / digitBits;
  digit[0] += sign * static_cast<std::uint32_t>(bits.mantissa << shift);
  digit[1] += sign * static_cast<std::int64_t>(bits.mantissa >> (digitBits - shift));
  constexpr std::int64_t full = std::int64_t{1} << 61;
  if ((std::abs(digit[0]) | std::abs(digit[1])) >= full) normalize();
}

void ExactSum::merge(const ExactSum& other) {
  for (int w = 0; w < wordCount; ++w) words_[w] += other.words_[w];
  normalize();
}

void allReduce(const Communicator& ranks, std::span<ExactSum> sums) {
  static_assert(sizeof(ExactSum) == ExactSum::wordCount * sizeof(std::int64_t));
  for (ExactSum& sum : sums) sum.normalize();
  ranks.allReduceSum({reinterpret_cast<std::int64_t*>(sums.data()), sums.size() * ExactSum::wordCount});
  for (ExactSum& sum : sums) sum.normalize();
}

}  // namespace reprotune
