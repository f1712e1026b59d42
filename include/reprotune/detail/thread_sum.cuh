#pragma once

#include <bit>
#include <cstdint>

#include <reprotune/detail/exact_digits.hpp>

/// Exact sums on the device. Floating-point operations are intrinsics on doubles, so that neither contraction nor
/// fast-math flags can change them.
namespace reprotune::detail {

constexpr unsigned allLanes = ~0U;

__device__ inline double toDouble(double term) { return term; }

__device__ inline double toDouble(float term) {
  double result;
  asm("cvt.f64.f32 %0, %1;" : "=d"(result) : "f"(term));  // A cast would flush subnormals under --use_fast_math.
  return result;
}

__device__ inline unsigned warpMax(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(allLanes, value);
#else
  for (int offset = 16; offset != 0; offset /= 2) value = max(value, __shfl_xor_sync(allLanes, value, offset));
  return value;
#endif
}

__device__ inline int warpSum(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(allLanes, value);
#else
  for (int offset = 16; offset != 0; offset /= 2) value += __shfl_xor_sync(allLanes, value, offset);
  return value;
#endif
}

/// A block's digits in shared memory. Only 32-bit atomics are native there, so each sign has unsigned digits of its
/// own, and whoever overflows one carries into the next.
struct SharedDigits {
  static constexpr int size = 2 * digitCount + 1;

  __device__ void clear(unsigned thread, unsigned threads) {
    for (unsigned i = thread; i < size; i += threads) cells[i] = 0;
  }

  /// Adds `mantissa` units of 2^(position - 1074).
  __device__ void deposit(std::uint64_t mantissa, unsigned position, bool negative) {
    unsigned* digit = cells + (negative ? digitCount : 0) + position / digitBits;
    const unsigned shift = position % digitBits;
    auto part = static_cast<unsigned>(mantissa << shift);
    for (std::uint64_t rest = mantissa >> (digitBits - shift);; rest >>= digitBits) {
      rest += atomicAdd(digit++, part) > ~part ? 1 : 0;
      if (rest == 0) return;
      part = static_cast<unsigned>(rest);
    }
  }

  __device__ void deposit(double term) {
    const TermBits bits(term);
    if (bits.finite) return deposit(bits.mantissa, bits.position, bits.negative);
    raise((bits.countsAsPlusInfinity() ? flagBit(sawPlusInfinity) : 0) |
          (bits.countsAsMinusInfinity() ? flagBit(sawMinusInfinity) : 0));
  }

  __device__ void raise(unsigned flags) { atomicOr(&cells[size - 1], flags); }
  __device__ static constexpr unsigned flagBit(int flag) { return 1U << (flag - digitCount); }

  /// One word of the same sum as an `ExactSum`.
  __device__ std::int64_t word(int w) const {
    return w < digitCount ? std::int64_t{cells[w]} - cells[digitCount + w] : cells[size - 1] >> (w - digitCount) & 1U;
  }

  unsigned cells[size];
};

/// One thread's part of an exact sum: three doubles that take terms without error, and the block's digits for the rare
/// remainder.
class ThreadSum {
 public:
  __device__ __forceinline__ void add(double term, SharedDigits& digits) {
    used_ = true;
    if (magnitudeKey(term) >> 20U < hugeExponent) return addSmall(addExactly(parts_[0], term), digits);
    parts_[0] = __dadd_rn(parts_[0], 0.0);  // No longer -0.
    digits.deposit(term);
  }

  /// Terms of similar size cost a fraction of what they cost one by one.
  template <int Count>
  __device__ __forceinline__ void add(const double (&terms)[Count], SharedDigits& digits) {
    if constexpr (Count >= 4) {
      const Exponents range = exponentsOf<20>(terms);
      if (range.least <= range.most && range.most - range.least <= 51 - 2 * log2Of<Count> &&
          range.most < hugeExponent) {
        return addSplit(terms, range.most, digits);
      }
    }
#pragma unroll
    for (const double term : terms) add(term, digits);
  }

  template <int Count>
  __device__ __forceinline__ void add(const float (&terms)[Count], SharedDigits& digits) {
    const Exponents range = exponentsOf<23>(terms);
    if (range.most - range.least <= 53 - 24 - log2Of<Count>) {
      // A double has room for all their bits.
      double plain = toDouble(terms[0]);
#pragma unroll
      for (int i = 1; i < Count; ++i) plain = __dadd_rn(plain, toDouble(terms[i]));
      add(plain, digits);
    } else if (range.most - range.least <= 80 - 2 * log2Of<Count> && range.most < 255) {
      addSplit(terms, range.most + 1023 - 127, digits);
    } else {
#pragma unroll
      for (const float term : terms) add(toDouble(term), digits);
    }
  }

  /// Moves the parts to the digits. All 32 lanes of a warp call it together.
  __device__ __forceinline__ void flushWarp(SharedDigits& digits, unsigned lane) {
    const unsigned flags = warpMax(ownFlags());  // Each flag implies the one before it.
    if (lane == 0) digits.raise(flags);

    // Each round takes the top 24 bits that are left in the warp, as integers, and one lane keeps their total.
    int kept = 0;
    unsigned keptPosition = 0;
#pragma unroll 1
    for (unsigned round = 0; round < 16; ++round) {
      const unsigned top =
          warpMax(max(max(magnitudeKey(parts_[0]), magnitudeKey(parts_[1])), magnitudeKey(parts_[2]))) >> 20U;
      if (top == 0) break;
      const double anchor = anchorAt(static_cast<int>(top) + 29);
      int units = 0;
#pragma unroll
      for (double& part : parts_) {
        const double anchored = __dadd_rn(anchor, part);
        units += __double2loint(anchored);
        part = __dsub_rn(part, __dsub_rn(anchored, anchor));
      }
      const int total = warpSum(units);
      if (lane == round) {
        kept = total;
        keptPosition = top + 28;
      }
    }
    if (kept != 0) digits.deposit(abs(kept), keptPosition, kept < 0);
    depositParts(digits);
  }

  /// The same for a thread of a warp that is not whole.
  __device__ __forceinline__ void flushAlone(SharedDigits& digits) {
    digits.raise(ownFlags());
    depositParts(digits);
  }

 private:
  /// Terms from 2^900 up go straight to the digits, so that neither the parts nor an anchor can overflow.
  static constexpr int hugeExponent = 1023 + 900;

  /// Biased. `least` ignores zeros, may be one too low, and exceeds `most` if all terms are zero.
  struct Exponents {
    int least, most;
  };

  template <unsigned Count>
  static constexpr int log2Of = std::bit_width(Count - 1);

  /// Grows with the magnitude, has the exponent in its top bits, and is 0 only for a zero.
  __device__ static unsigned magnitudeKey(double term) {
    return (__double2hiint(term) & 0x7fffffffU) | min(static_cast<unsigned>(__double2loint(term)), 1U);
  }
  __device__ static unsigned magnitudeKey(float term) { return __float_as_uint(term) & 0x7fffffffU; }

  template <unsigned Shift, class Term, int Count>
  __device__ __forceinline__ static Exponents exponentsOf(const Term (&terms)[Count]) {
    unsigned least = ~0U, most = 0;
#pragma unroll
    for (const Term term : terms) {
      least = min(least, magnitudeKey(term) - 1);
      most = max(most, magnitudeKey(term));
    }
    return {static_cast<int>(least >> Shift), static_cast<int>(most >> Shift)};
  }

  /// 1.5 * 2^(exponent - 1023). Adding a much smaller number to it rounds that number to a fixed unit.
  __device__ static double anchorAt(int exponent) { return __hiloint2double(exponent << 20 | 1 << 19, 0); }

  /// Knuth's two-sum: `sum` takes the rounded total, and the error is returned.
  __device__ static double addExactly(double& sum, double term) {
    const double before = sum;
    sum = __dadd_rn(before, term);
    const double taken = __dsub_rn(sum, before);
    return __dadd_rn(__dsub_rn(before, __dsub_rn(sum, taken)), __dsub_rn(term, taken));
  }

  __device__ __forceinline__ void addSmall(double term, SharedDigits& digits) {
    term = addExactly(parts_[1], term);
    if (term == 0) return;
    term = addExactly(parts_[2], term);
    if (term != 0) digits.deposit(term);
  }

  /// Cuts each term at one fixed bit. The upper pieces add exactly on top of an anchor, and so do the lower ones in a
  /// plain double, given the spread of exponents that the callers check.
  template <class Term, int Count>
  __device__ __forceinline__ void addSplit(const Term (&terms)[Count], int mostExponent, SharedDigits& digits) {
    const double anchor = anchorAt(mostExponent + log2Of<Count> + 2);
    double upper = anchor, lower = 0;
#pragma unroll
    for (const Term stored : terms) {
      const double term = toDouble(stored), before = upper;
      upper = __dadd_rn(before, term);
      lower = __dadd_rn(lower, __dsub_rn(term, __dsub_rn(upper, before)));
    }
    used_ = true;
    addSmall(addExactly(parts_[0], __dsub_rn(upper, anchor)), digits);
    addSmall(lower, digits);
  }

  __device__ unsigned ownFlags() const {
    const bool minusZero = __double_as_longlong(parts_[0]) == __double_as_longlong(-0.0);
    return (used_ ? SharedDigits::flagBit(sawTerm) : 0) |
           (minusZero ? 0 : SharedDigits::flagBit(sawOtherThanMinusZero));
  }

  __device__ __forceinline__ void depositParts(SharedDigits& digits) {
#pragma unroll
    for (const double part : parts_) {
      if (part != 0) digits.deposit(part);
    }
  }

  double parts_[3] = {-0.0, 0.0, 0.0};  // The first stays -0 for as long as every term is.
  bool used_ = false;
};

}  // namespace reprotune::detail
