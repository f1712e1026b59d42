#include "tune/trial/scalars.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace reprotune::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "a scalar is read as the low bytes of a 64-bit word");

int fractionBits(ElementType type) {
  switch (type) {
    case ElementType::f16:
      return 10;
    case ElementType::bf16:
      return 7;
    case ElementType::f32:
      return 23;
    case ElementType::f64:
      return 52;
    default:
      return 0;
  }
}

double valueOfHalf(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10U & 31U);
  const auto fraction = static_cast<double>(bits & 1023U);
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

}  // namespace

bool isFloating(ElementType type) { return fractionBits(type) != 0; }

double epsilonOf(ElementType type) { return isFloating(type) ? std::ldexp(1.0, -fractionBits(type)) : 0; }

double defaultTolerance(ElementType type) { return std::sqrt(epsilonOf(type)); }

Scalars::Scalars(const Buffer& range, Backend& backend, Stream stream)
    : type_(range.type), width_(sizeOf(range.type)), bytes_(range.bytes()) {
  backend.copyRows(bytes_.data(), range.rowBytes, range.data, range.pitch, range.rowBytes, range.rows, stream);
  backend.synchronize(stream);
}

std::uint64_t Scalars::bits(std::size_t index) const {
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes_[index * width_], width_);
  return word;
}

double Scalars::value(std::size_t index) const {
  const std::uint64_t word = bits(index);
  const std::size_t unused = 64 - 8 * width_;
  switch (type_) {
    case ElementType::f64:
      return std::bit_cast<double>(word);
    case ElementType::f32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(word));
    case ElementType::bf16:
      return std::bit_cast<float>(static_cast<std::uint32_t>(word << 16U));
    case ElementType::f16:
      return valueOfHalf(word);
    case ElementType::i8:
    case ElementType::i16:
    case ElementType::i32:
    case ElementType::i64:
      return static_cast<double>(static_cast<std::int64_t>(word << unused) >> unused);
    default:
      return static_cast<double>(word);
  }
}

bool Scalars::isFilledWith(std::size_t index, unsigned char byte) const {
  const unsigned char* first = &bytes_[index * width_];
  return std::all_of(first, first + width_, [&](unsigned char each) { return each == byte; });
}

double Scalars::largestMagnitude() const {
  double largest = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    const double magnitude = std::abs(value(i));
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace reprotune::detail
