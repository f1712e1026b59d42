#include "lattice/files/site_layout.hpp"

#include <cstdint>

#include "lattice/files/byte_order.hpp"

namespace reprotune::lattice {
namespace {

constexpr std::size_t realsPerRow = 6;
constexpr std::size_t realsPerFullLink = 3 * realsPerRow;

double loadReal(const SiteLayout& layout, const char* bytes) {
  if (layout.precision == 32) return std::bit_cast<float>(loadWord<std::uint32_t>(bytes, layout.order));
  return std::bit_cast<double>(loadWord<std::uint64_t>(bytes, layout.order));
}

/// In SU(3), the third row is the conjugated cross product of the first two.
void completeThirdRow(double* link) {
  const double* a = link;
  const double* b = a + realsPerRow;
  double* c = link + 2 * realsPerRow;
  for (std::size_t i = 0; i < realsPerRow; i += 2) {
    const std::size_t j = (i + 2) % realsPerRow;
    const std::size_t k = (i + 4) % realsPerRow;
    c[i] = (a[j] * b[k] - a[j + 1] * b[k + 1]) - (a[k] * b[j] - a[k + 1] * b[j + 1]);
    c[i + 1] = (a[k] * b[j + 1] + a[k + 1] * b[j]) - (a[j] * b[k + 1] + a[j + 1] * b[k]);
  }
}

}  // namespace

void decodeSites(const SiteLayout& layout, std::string_view bytes, std::span<double> sites) {
  const char* next = bytes.data();
  for (std::size_t link = 0; link < sites.size(); link += realsPerFullLink) {
    for (double& real : sites.subspan(link, layout.rows * realsPerRow)) {
      real = loadReal(layout, next);
      next += layout.precision / 8;
    }
    if (layout.rows == 2) completeThirdRow(&sites[link]);
  }
}

std::string encodeSites(std::span<const double> sites) {
  std::string bytes;
  bytes.reserve(sites.size_bytes());
  for (const double real : sites) appendBigEndian(bytes, std::bit_cast<std::uint64_t>(real));
  return bytes;
}

}  // namespace reprotune::lattice
