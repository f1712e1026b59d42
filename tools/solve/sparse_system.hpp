#pragma once

#include <cstddef>
#include <vector>

#include "krylov/system.hpp"
#include "solve/device_matrix.hpp"

namespace reprotune::solve {

/// A + shift for a sparse A whose rows are split over ranks, with Jacobi's preconditioner for CG. Construction,
/// products and sums are collectives. A vector's rows are the start of its array.
class SparseSystem final : public krylov::System<Array<double>> {
 public:
  SparseSystem(Queue& queue, tools::Ranks& ranks, const Partition& partition, HostMatrix matrix);

  void setShift(double shift);
  const DeviceMatrix& matrix() const { return matrix_; }
  /// The preconditioner, in the backend's memory. It is made on first use.
  const double* inverseDiagonal();

  Vector makeVector() override;
  void apply(Vector& x, Vector& y) override;
  void zero(Vector& x) override;
  void copy(const Vector& x, Vector& y) override;
  void axpby(double a, const Vector& x, double b, Vector& y) override;
  double dot(const Vector& x, const Vector& y) override;
  double norm2(const Vector& x) override;
  double axpyNorm2(double a, const Vector& x, Vector& y) override;
  krylov::ResidualSums updateResidual(double alpha, const Vector& q, Vector& r) override;
  void updateDirection(double alpha, double beta, const Vector& r, Vector& p, Vector& x) override;

 private:
  Queue& queue_;
  KernelOptions overRanks_;
  std::size_t rows_;
  std::vector<double> diagonal_;
  DeviceMatrix matrix_;
  double shift_ = 0;
  Array<double> inverseDiagonal_;
};

}  // namespace reprotune::solve
