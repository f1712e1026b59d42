#include "lattice/files/site_layout.hpp"

#include <cstdint>
#include <cstring>

#include "lattice/files/byte_order.hpp"
#include "lattice/math/su3.hpp"

namespace reprotune::lattice {
namespace {

double loadReal(const SiteLayout& layout, const char* bytes) {
  if (layout.precision == 32) return std::bit_cast<float>(loadWord<std::uint32_t>(bytes, layout.order));
  return std::bit_cast<double>(loadWord<std::uint64_t>(bytes, layout.order));
}

}  // namespace

void decodeSites(const SiteLayout& layout, std::string_view bytes, std::span<double> sites) {
  const std::size_t realBytes = layout.precision / 8;
  const char* next = bytes.data();
  for (std::size_t first = 0; first < sites.size(); first += sizeof(Matrix) / sizeof(double)) {
    Matrix link{};
    for (int i = 0; i < 3 * layout.rows; ++i, next += 2 * realBytes) {
      link[i] = {loadReal(layout, next), loadReal(layout, next + realBytes)};
    }
    if (layout.rows == 2) completeRows(link);
    std::memcpy(&sites[first], &link, sizeof link);
  }
}

std::string encodeSites(std::span<const double> sites) {
  std::string bytes;
  bytes.reserve(sites.size_bytes());
  for (const double real : sites) appendBigEndian(bytes, std::bit_cast<std::uint64_t>(real));
  return bytes;
}

}  // namespace reprotune::lattice
