#include "solve/sparse_system.hpp"

#include <utility>

#include <reprotune/blas.hpp>
#include <reprotune/reduce.hpp>

#include "solve/kernels.hpp"

namespace reprotune::solve {

SparseSystem::SparseSystem(Queue& queue, tools::Ranks& ranks, const Partition& partition, HostMatrix matrix)
    : queue_(queue),
      overRanks_{.over = ranks.communicator()},
      rows_(matrix.rows()),
      diagonal_(matrix.diagonal()),
      matrix_(queue, ranks, partition, std::move(matrix)) {}

void SparseSystem::setShift(double shift) {
  if (shift != shift_) inverseDiagonal_ = {};
  shift_ = shift;
}

const double* SparseSystem::inverseDiagonal() {
  if (inverseDiagonal_.size() != rows_) {
    std::vector<double> inverse = diagonal_;
    // It stays positive whatever the matrix, so that CG's test of curvature is what finds an indefinite one.
    for (double& value : inverse) value = value + shift_ > 0 ? 1 / (value + shift_) : 1;
    inverseDiagonal_ = {queue_.backend(), inverse};
  }
  return inverseDiagonal_.data();
}

SparseSystem::Vector SparseSystem::makeVector() {
  Vector x(queue_.backend(), matrix_.paddedRows());
  zero(x);
  return x;
}

void SparseSystem::apply(Vector& x, Vector& y) {
  matrix_.multiply(x.data(), y.data());
  if (shift_ != 0) axpy(shift_, x, y);
}

void SparseSystem::zero(Vector& x) {
  if (x.size() > 0) queue_.backend().fill({x.data(), matrix_.paddedRows()}, 0, queue_.stream());
}

void SparseSystem::copy(const Vector& x, Vector& y) { reprotune::copy(queue_, rows_, x.data(), y.data()); }

void SparseSystem::axpby(double a, const Vector& x, double b, Vector& y) {
  reprotune::axpby(queue_, rows_, a, x.data(), b, y.data());
}

double SparseSystem::dot(const Vector& x, const Vector& y) {
  return reprotune::dot(queue_, rows_, x.data(), y.data(), overRanks_);
}

double SparseSystem::norm2(const Vector& x) { return reprotune::norm2(queue_, rows_, x.data(), overRanks_); }

double SparseSystem::axpyNorm2(double a, const Vector& x, Vector& y) {
  return reprotune::axpyNorm2(queue_, rows_, a, x.data(), y.data(), overRanks_);
}

krylov::ResidualSums SparseSystem::updateResidual(double alpha, const Vector& q, Vector& r) {
  return cgResidual(queue_, rows_, alpha, q.data(), inverseDiagonal(), r.data(), overRanks_);
}

void SparseSystem::updateDirection(double alpha, double beta, const Vector& r, Vector& p, Vector& x) {
  cgDirection(queue_, rows_, alpha, beta, r.data(), inverseDiagonal(), p.data(), x.data());
}

}  // namespace reprotune::solve
