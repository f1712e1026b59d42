#pragma once

#include <fstream>
#include <istream>
#include <string>
#include <vector>

#include "solve/host_matrix.hpp"

namespace reprotune::solve {

/// Reads a square matrix in Matrix Market form, or throws `InputError`, which names `file`. Duplicates are summed,
/// whatever their order, and zeros are dropped. Memory grows with what the file holds, not with what it announces.
HostMatrix readMatrix(std::istream& in, const std::string& file);

/// The same for one column, or one row, of `length` values.
std::vector<double> readVector(std::istream& in, const std::string& file, Index length);

/// Throws an error that names the file and the cause if it cannot be read.
std::ifstream openInput(const std::string& file);

}  // namespace reprotune::solve
