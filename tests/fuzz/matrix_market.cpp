#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <sstream>

#include "solve/market/reader.hpp"
#include "solve/market/scanner.hpp"

namespace {

using namespace reprotune::solve;

void require(bool condition) {
  if (!condition) std::abort();
}

void checkInvariants(const HostMatrix& matrix) {
  require(matrix.order > 0 && matrix.rows() == matrix.order);
  require(matrix.rowStarts.back() == std::ssize(matrix.columns) && matrix.columns.size() == matrix.values.size());
  for (const double value : matrix.values) require(std::isfinite(value) && value != 0);
  for (const Index column : matrix.columns) require(column >= 0 && column < matrix.order);
  for (Index row = 0; row < matrix.order; ++row) {
    const auto last = matrix.columns.begin() + matrix.rowStarts[row + 1];
    require(std::adjacent_find(matrix.columns.begin() + matrix.rowStarts[row], last, std::greater_equal()) == last);
  }
}

/// Any other exception is a fault.
template <class Read>
void readOrRefuse(const std::string& text, Read read) {
  std::istringstream in(text);
  try {
    read(in);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    require(std::all_of(message.begin(), message.end(), [](char letter) { return letter >= ' ' && letter <= '~'; }));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  readOrRefuse(text, [](std::istream& in) { checkInvariants(readMatrix(in, "a.mtx")); });
  readOrRefuse(text, [](std::istream& in) { require(readVector(in, "b.mtx", 3).size() == 3); });
  return 0;
}
