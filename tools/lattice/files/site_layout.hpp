#pragma once

#include <bit>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace reprotune::lattice {

/// Sites are converted this many at a time, which bounds the memory taken.
constexpr std::size_t sitesPerBatch = 256;

/// How a file stores a site. The default is what this program writes.
struct SiteLayout {
  int rows = 3;        ///< Of each link: 2 or 3.
  int precision = 64;  ///< Bits of a real: 32 or 64.
  std::endian order = std::endian::big;

  std::size_t siteBytes() const { return 4 * rows * 6 * precision / 8; }
};

/// Fills `sites` from as many stored ones, and completes links of two rows.
void decodeSites(const SiteLayout& layout, std::string_view bytes, std::span<double> sites);

/// In the default layout.
std::string encodeSites(std::span<const double> sites);

}  // namespace reprotune::lattice
