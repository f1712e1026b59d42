#pragma once

#include <cstdint>

#include "solve/host_matrix.hpp"
#include "solve/market/scanner.hpp"

namespace reprotune::solve {

/// What the banner and the size line of a Matrix Market file say.
struct Header {
  enum class Object { matrix, vector };
  enum class Format { coordinate, array };
  enum class Field { real, integer, pattern };
  enum class Symmetry { general, symmetric, skew };

  Object object = Object::matrix;
  Format format = Format::coordinate;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 1;
  std::int64_t entries = 0;  ///< The records that follow.
  std::int64_t sizeLine = 0;

  bool mirrored() const { return symmetry != Symmetry::general; }
};

/// Leaves the scanner on the size line.
Header readHeader(Scanner& scanner);

}  // namespace reprotune::solve
