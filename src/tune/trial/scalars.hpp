#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <reprotune/backend.hpp>

namespace reprotune::detail {

bool isFloating(ElementType type);
/// The gap between 1 and the next value; 0 for integers and raw bytes.
double epsilonOf(ElementType type);
/// The square root of the type's epsilon; 0 for integers and raw bytes.
double defaultTolerance(ElementType type);

/// A range's scalars, copied to the host.
class Scalars {
 public:
  /// Waits for the stream.
  Scalars(const Buffer& range, Backend& backend, Stream stream);

  ElementType type() const { return type_; }
  std::size_t size() const { return bytes_.size() / width_; }
  std::uint64_t bits(std::size_t index) const;
  double value(std::size_t index) const;
  /// Whether each byte of the scalar has this value.
  bool isFilledWith(std::size_t index, unsigned char byte) const;
  /// Among the finite values; 0 if there is none.
  double largestMagnitude() const;

 private:
  ElementType type_;
  std::size_t width_;
  std::vector<unsigned char> bytes_;
};

}  // namespace reprotune::detail
