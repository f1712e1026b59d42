#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/float_format.hpp"

/// The arithmetic of scatter-add, which every method shares on both backends.
namespace reprotune::detail {

__extension__ using Unsigned128 = unsigned __int128;

/// The bits of a term that one word takes. The other 33 take the sign and the carries of that many terms.
constexpr int slotWordBits = 30;
constexpr std::uint64_t maxScatterCount = (std::uint64_t{1} << (63 - slotWordBits)) - 1;

/// A number's biased exponent: 1 for subnormals and +0, and 0 for -0 alone. A slot's scale is the largest among its
/// terms and its old value.
template <class T>
REPROTUNE_HOST_DEVICE unsigned scaleOf(T term) {
  using Format = FloatFormat<T>;
  const auto exponent = static_cast<unsigned>(Format::magnitudeOf(term) >> Format::fractionBits);
  return exponent != 0 ? exponent : Format::bitsOf(term) != Format::signBit ? 1 : 0;
}

/// A slot's sum in fixed point, whose top bit is that of the slot's scale. Sums add word by word, in any order.
template <class T>
struct SlotSum {
  using Format = FloatFormat<T>;
  static constexpr int wordCount = sizeof(T) == 8 ? 3 : 2;
  static constexpr int bits = wordCount * slotWordBits;
  static constexpr unsigned nonFinite = Format::infinity >> Format::fractionBits;

  /// Signed, least significant first. At the scale `nonFinite` they count plus and minus infinities instead, and a NaN
  /// counts as both.
  std::uint64_t words[wordCount]{};

  /// A term below one unit is dropped. Any other that does not fit is rounded to odd, so that a slot with one term gets
  /// the IEEE sum.
  REPROTUNE_HOST_DEVICE static SlotSum of(T term, unsigned scale) {
    using Units = std::conditional_t<(bits > 64), Unsigned128, std::uint64_t>;
    using Bits = typename Format::Bits;
    const Bits magnitude = Format::magnitudeOf(term);
    const bool negative = Format::isNegative(term);
    SlotSum sum;
    if (scale == nonFinite) {
      sum.words[0] = Format::isNan(term) || (magnitude == Format::infinity && !negative) ? 1 : 0;
      sum.words[1] = Format::isNan(term) || (magnitude == Format::infinity && negative) ? 1 : 0;
      return sum;
    }
    const unsigned exponent = scaleOf(term), shift = scale - exponent;
    if (magnitude == 0 || shift >= bits) return sum;
    const Units aligned = Units{magnitude - (Bits{exponent - 1} << Format::fractionBits)} << (bits - Format::precision);
    Units units = aligned >> shift;
    if (units != 0 && units << shift != aligned) units |= 1U;
    for (int w = 0; w < wordCount; ++w) {
      const auto piece = static_cast<std::uint64_t>(units >> (w * slotWordBits)) & ((1U << slotWordBits) - 1);
      sum.words[w] = negative ? -piece : piece;
    }
    return sum;
  }

  REPROTUNE_HOST_DEVICE void merge(const SlotSum& other) {
    for (int w = 0; w < wordCount; ++w) words[w] += other.words[w];
  }

  /// The slot's new value: this sum and the old value, rounded once.
  REPROTUNE_HOST_DEVICE T addedTo(T old, unsigned scale) const {
    if (Format::isNan(old)) return old;
    SlotSum all = of(old, scale);
    all.merge(*this);
    if (scale == nonFinite) {
      if (all.words[1] == 0) return Format::fromBits(Format::infinity);
      return Format::fromBits(all.words[0] != 0 ? Format::quietNan : Format::signBit | Format::infinity);
    }
    Unsigned128 total = 0;
    for (int w = 0; w < wordCount; ++w) {
      total += static_cast<Unsigned128>(static_cast<std::int64_t>(all.words[w])) << (w * slotWordBits);
    }
    if (total == 0) return Format::fromBits(scale == 0 ? Format::signBit : 0);
    const bool negative = total >> 127U != 0;
    return Format::fromBits(rounded(negative ? -total : total, static_cast<int>(scale)) |
                            (negative ? Format::signBit : 0));
  }

 private:
  /// The bits of the nearest `T`; ties go to even.
  REPROTUNE_HOST_DEVICE static auto rounded(Unsigned128 units, int scale) {
    const auto high = static_cast<std::uint64_t>(units >> 64U);
    const int leading = scale - bits + (high != 0 ? 64 + bitWidth(high) : bitWidth(static_cast<std::uint64_t>(units)));
    const int exponent = leading > 1 ? leading : 1;
    const int dropped = bits - Format::precision + exponent - scale;
    const Unsigned128 mantissa =
        dropped <= 0 ? units << -dropped
                     : (units + (Unsigned128{1} << (dropped - 1)) - 1 + (units >> dropped & 1U)) >> dropped;
    // The leading one of a normal number, and any carry out of the mantissa, add into the exponent field.
    const std::uint64_t result =
        (static_cast<std::uint64_t>(exponent - 1) << Format::fractionBits) + static_cast<std::uint64_t>(mantissa);
    return static_cast<typename Format::Bits>(result < Format::infinity ? result : Format::infinity);
  }
};

/// A shortcut for the types narrower than double, which needs no scale and so reads each term once. Where a double has
/// room for all the terms' bits, so has a `SlotSum`, and both give the exact sum.
template <class T>
class DoubleSum {
  using Format = FloatFormat<T>;

 public:
  REPROTUNE_HOST_DEVICE void add(T term) {
    const std::uint32_t magnitude = Format::magnitudeOf(term);
    least_ = magnitude - 1 < least_ ? magnitude - 1 : least_;  // A zero wraps, and is ignored.
    most_ = magnitude > most_ ? magnitude : most_;
    sum_ += static_cast<double>(widen(term));
  }

  /// For at most 2^carryBits terms.
  REPROTUNE_HOST_DEVICE bool isExact(int carryBits) const {
    const int spread =
        static_cast<int>(most_ >> Format::fractionBits) - static_cast<int>(least_ >> Format::fractionBits);
    return most_ < Format::infinity && spread + Format::precision + carryBits <= 53;
  }

  REPROTUNE_HOST_DEVICE T value() const {
    const auto nearest = static_cast<float>(sum_);
    return narrow<T>(sizeof(T) == 4 ? nearest : roundToOdd(nearest, sum_ - nearest));
  }

 private:
  double sum_ = -0.0;
  std::uint32_t least_ = ~0U, most_ = 0;
};

}  // namespace reprotune::detail
