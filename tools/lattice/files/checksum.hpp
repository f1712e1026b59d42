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
  std::array<std::uint32_t, 2> words{};  ///< NERSC's CHECKSUM and 0, or SciDAC's suma and sumb.

  bool operator==(const Checksum&) const = default;

  /// Takes in whole stored sites, of which the first has the index `site`.
  void add(const SiteLayout& layout, std::int64_t site, std::string_view bytes);
  std::string text() const;
};

}  // namespace reprotune::lattice
