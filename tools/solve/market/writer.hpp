#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "common/output_file.hpp"
#include "solve/host_matrix.hpp"

namespace reprotune::solve {

/// Writes a Matrix Market array, all or nothing, with the fewest digits that read back to the same bits.
class ArrayWriter {
 public:
  ArrayWriter(const std::filesystem::path& file, Index rows, std::size_t columns);

  /// Takes the next values, a column after another.
  void append(std::span<const double> values);
  void commit() { file_.commit(); }

 private:
  tools::OutputFile file_;
};

}  // namespace reprotune::solve
