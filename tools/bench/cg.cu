// An iteration of reprotune-solve's CG beside the same algorithm on cuSPARSE and cuBLAS. Both wait for the host twice
// an iteration, so the time is the wall's.

#include <cmath>
#include <string>
#include <vector>

#include <cusparse.h>

#include <reprotune/blas.hpp>

#include "bench/cublas.cuh"
#include "bench/gpu_benchmarks.hpp"
#include "bench/statistics.hpp"
#include "krylov/cg.hpp"
#include "solve/poisson.hpp"
#include "solve/sparse_system.hpp"

namespace reprotune::bench {
namespace {

void checkCusparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(std::string("cuSPARSE failed: ") + cusparseGetErrorString(status));
}

/// The three passes of an iteration in library calls, on the matrix and preconditioner of our system.
class LibraryCg final : public krylov::System<Array<double>> {
 public:
  LibraryCg(Queue& queue, solve::SparseSystem& ours)
      : queue_(queue),
        ours_(ours),
        n_(static_cast<int>(ours.matrix().view().rows)),
        algebra_(makeCublas(queue.stream(), CUBLAS_POINTER_MODE_HOST)),
        sums_(makeCublas(queue.stream(), CUBLAS_POINTER_MODE_DEVICE)),
        z_(ours.makeVector()),
        landing_(queue.backend(), 2, Memory::pinned) {
    const CsrView<double>& a = ours.matrix().view();
    checkCusparse(cusparseCreate(&sparse_));
    checkCusparse(cusparseCreateConstCsr(&matrix_, n_, n_, a.entries, a.rowStarts, a.columns, a.values,
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    checkCusparse(cusparseCreateDnVec(&in_, n_, z_.data(), CUDA_R_64F));
    checkCusparse(cusparseCreateDnVec(&out_, n_, z_.data(), CUDA_R_64F));
    std::size_t bytes = 0;
    product(cusparseSpMV_bufferSize, &bytes);
    workspace_ = {queue.backend(), bytes};
#if CUSPARSE_VERSION >= 12300
    product(cusparseSpMV_preprocess, workspace_.data());
#endif
  }

  ~LibraryCg() override {
    cusparseDestroyDnVec(in_);
    cusparseDestroyDnVec(out_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(sparse_);
  }

  Vector makeVector() override { return ours_.makeVector(); }
  void zero(Vector& x) override { ours_.zero(x); }
  void copy(const Vector& x, Vector& y) override {
    checkCublas(cublasDcopy(algebra_.get(), n_, x.data(), 1, y.data(), 1));
  }

  void apply(Vector& x, Vector& y) override {
    checkCusparse(cusparseDnVecSetValues(in_, x.data()));
    checkCusparse(cusparseDnVecSetValues(out_, y.data()));
    product(cusparseSpMV, workspace_.data());
  }

  void axpy(double a, const Vector& x, Vector& y) override {
    checkCublas(cublasDaxpy(algebra_.get(), n_, &a, x.data(), 1, y.data(), 1));
  }

  void axpby(double a, const Vector& x, double b, Vector& y) override {
    checkCublas(
        cublasDgeam(algebra_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n_, 1, &a, x.data(), n_, &b, y.data(), n_, y.data(), n_));
  }

  double dot(const Vector& x, const Vector& y) override {
    startDot(x, y, 0);
    queue_.synchronize();
    return landing_.data()[0];
  }

  krylov::ResidualSums updateResidual(double alpha, const Vector& q, Vector& r) override {
    axpy(-alpha, q, r);
    checkCublas(
        cublasDdgmm(algebra_.get(), CUBLAS_SIDE_LEFT, n_, 1, r.data(), n_, ours_.inverseDiagonal(), 1, z_.data(), n_));
    startDot(r, z_, 1);
    const double plain = dot(r, r);
    return {plain, landing_.data()[1]};
  }

  void updateDirection(double alpha, double beta, const Vector& /*r*/, Vector& p, Vector& x) override {
    axpy(alpha, p, x);
    axpby(1, z_, beta, p);
  }

 private:
  template <class Call, class Last>
  void product(Call call, Last last) {
    const double one = 1, none = 0;
    checkCusparse(call(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, in_, &none, out_, CUDA_R_64F,
                       CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  void startDot(const Vector& x, const Vector& y, int slot) {
    checkCublas(cublasDdot(sums_.get(), n_, x.data(), 1, y.data(), 1, landing_.data() + slot));
  }

  Queue& queue_;
  solve::SparseSystem& ours_;
  int n_;
  Cublas algebra_, sums_;
  Vector z_;
  Array<double> landing_;
  Array<std::byte> workspace_;
  cusparseHandle_t sparse_ = nullptr;
  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t in_ = nullptr, out_ = nullptr;
};

struct TimedSolve {
  double microseconds;  ///< For one iteration.
  double residualNorm2;
};

TimedSolve iterate(Queue& queue, krylov::System<Array<double>>& system) {
  constexpr int iterations = 50;
  Array<double> r = system.makeVector(), x = system.makeVector();
  fill(queue, r.size(), 1.0, r.data());
  krylov::Cg cg(system);
  cg.start(r, x);
  queue.synchronize();
  double norm2 = 0;
  const double seconds = wallSeconds([&] {
    for (int i = 0; i < iterations; ++i) norm2 = cg.advance(cg.curvature(), r, x);
    queue.synchronize();
  });
  return {1e6 * seconds / iterations, norm2};
}

}  // namespace

void measureCg(Report& report, int side) {
  Tuner tuner({.resourcePath = "", .determinism = Determinism::exact, .backend = BackendKind::cuda});
  Queue queue(tuner);
  tools::Ranks alone;
  const auto partition = solve::Partition::even(side * side * side, 1);
  solve::SparseSystem ours(queue, alone, partition, solve::poissonRows(side, partition.rowsOf(0)));
  LibraryCg theirs(queue, ours);

  const double ourNorm2 = iterate(queue, ours).residualNorm2, theirNorm2 = iterate(queue, theirs).residualNorm2;
  if (!(std::abs(ourNorm2 - theirNorm2) <= 1e-6 * ourNorm2)) throw Error("the two solvers do not follow the same path");
  std::vector<double> ourTimes, theirTimes;
  for (int round = 0; round < 5; ++round) {
    ourTimes.push_back(iterate(queue, ours).microseconds);
    theirTimes.push_back(iterate(queue, theirs).microseconds);
  }
  report.add({"exact CG iteration, Poisson " + std::to_string(side), median(ourTimes), "us", "cuSPARSE and cuBLAS",
              median(theirTimes), Target{1}});
}

}  // namespace reprotune::bench
