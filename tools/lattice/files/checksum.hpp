#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "lattice/files/site_layout.hpp"

namespace reprotune::lattice {

enum class FileFormat { nersc, ildg };

struct Checksum {
  FileFormat format = FileFormat::nersc;
  /// SciDAC's suma and sumb; or NERSC's CHECKSUM, and what it would be in the other byte order.
  std::array<std::uint32_t, 2> words{};

  /// Takes in whole stored sites, of which the first has the index `site`.
  void add(const SiteLayout& layout, std::size_t site, std::string_view bytes);
  std::string text() const;
};

}  // namespace reprotune::lattice
