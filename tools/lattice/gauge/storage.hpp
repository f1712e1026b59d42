#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "lattice/fields/field.hpp"
#include "lattice/files/gauge_file.hpp"

/// Gauge files on several ranks. Only rank 0 touches a file, a time slice at a time. All calls are collectives.
namespace reprotune::lattice {

class StoredGauge {
 public:
  /// Whether links must be in SU(3) even where a checksum shows that the file is intact.
  enum class Need { intact, unitary };

  /// `extents` are for a file that states none.
  StoredGauge(std::filesystem::path path, tools::Ranks& ranks, const std::optional<Coordinates>& extents = {});

  const Coordinates& extents() const { return extents_; }
  const std::optional<ChainPosition>& chain() const { return chain_; }
  /// On rank 0 only.
  const GaugeFileInfo& info() const { return reader_->info(); }
  /// On rank 0, after `load`: a doubt that is no reason to refuse the file, or nothing.
  const std::string& warning() const { return warning_; }

  /// Reads the links, once, and verifies the file against them. Returns what it measured.
  GaugeAverages load(LinkField& gauge, Need need);

 private:
  std::filesystem::path path_;
  std::unique_ptr<GaugeReader> reader_;
  Coordinates extents_{};
  std::optional<ChainPosition> chain_;
  bool hasChecksum_ = false;
  std::string warning_;
};

/// If the file cannot be written, every rank gets the cause, and can go on. Empty otherwise.
[[nodiscard]] std::string saveGauge(const std::filesystem::path& path, const LinkField& gauge,
                                    const ChainPosition& position);

}  // namespace reprotune::lattice
