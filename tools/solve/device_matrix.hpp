#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <reprotune/sparse.hpp>

#include "common/ranks.hpp"
#include "solve/halo_plan.hpp"

namespace reprotune::solve {

/// This rank's rows of a matrix in the backend's memory, with the halo exchange that a product needs.
class DeviceMatrix {
 public:
  /// A collective.
  DeviceMatrix(Queue& queue, tools::Ranks& ranks, const Partition& partition, HostMatrix matrix);

  /// A collective: y = A x. It fills in the ghosts of x.
  void multiply(double* x, double* y);

  /// The length of x: the rows, and then the ghosts.
  std::size_t paddedRows() const { return whole_.rows + plan_.ghosts; }
  const CsrView<double>& view() const { return whole_; }
  /// The tuned way to exchange halos; empty on one rank, or before the first product.
  std::string_view haloPolicy() const { return policy_; }

 private:
  CsrView<double> viewOf(const HostMatrix& matrix, RowRange rows) const;
  void startExchange(const double* x);
  void finishExchange(double* x);
  void exchangeThenMultiply(double* x, double* y);
  void multiplyDuringExchange(double* x, double* y);

  Queue& queue_;
  tools::Ranks& ranks_;
  HaloPlan plan_;
  Index order_;
  std::int64_t globalEntries_;
  Array<std::int32_t> rowStarts_;
  Array<Index> columns_;
  Array<double> values_;
  CsrView<double> whole_, beforeInterior_, interior_, afterInterior_;
  Array<Index> outgoingRows_;
  Array<double> outgoing_, incoming_;  // Pinned, since MPI may not be able to address the device.
  std::string_view policy_;
};

}  // namespace reprotune::solve
