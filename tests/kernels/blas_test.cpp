#include <reprotune/blas.hpp>

#include <cstring>

#include <reprotune/sparse.hpp>

#include "kernels/fixture.hpp"

namespace reprotune::test {
namespace {

template <class T>
bool sameBits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

template <class T>
class Blas : public testing::Test {};
TYPED_TEST_SUITE(Blas, StorageTypes);

TYPED_TEST(Blas, EachKernelEqualsItsFormulaWhileItTunes) {
  using T = TypeParam;
  const Arithmetic<T> a = 0.3F, b = -1.7F;
  Machine machine;
  Queue& queue = machine.queue;
  for (const std::size_t n : awkwardSizes) {
    // One element on each side shows a write out of range, and makes the data misaligned.
    std::vector<T> x = randomValues<T>(n + 2, 1), y = randomValues<T>(n + 2, 2), z = randomValues<T>(n + 2, 3);
    Array<T> xs = machine.upload(x), ys = machine.upload(y), zs = machine.upload(z);
    T *const dx = xs.data() + 1, *const dy = ys.data() + 1, *const dz = zs.data() + 1;
    const auto expect = [&](const char* kernel, FunctionRef<void(std::size_t)> formula) {
      for (std::size_t i = 1; i <= n; ++i) formula(i);
      EXPECT_TRUE(sameBits(xs.download(), x) && sameBits(ys.download(), y) && sameBits(zs.download(), z))
          << kernel << ", n = " << n;
    };
    axpy(queue, n, a, dx, dy);
    expect("axpy", [&](std::size_t i) { y[i] = narrow<T>(a * widen(x[i]) + widen(y[i])); });
    xpay(queue, n, dx, b, dy);
    expect("xpay", [&](std::size_t i) { y[i] = narrow<T>(widen(x[i]) + b * widen(y[i])); });
    axpby(queue, n, a, dx, b, dy);
    expect("axpby", [&](std::size_t i) { y[i] = narrow<T>(a * widen(x[i]) + b * widen(y[i])); });
    axpyZpbx(queue, n, a, dx, dy, dz, b);
    expect("axpyZpbx", [&](std::size_t i) {
      y[i] = narrow<T>(a * widen(x[i]) + widen(y[i]));
      x[i] = narrow<T>(widen(z[i]) + b * widen(x[i]));
    });
    scale(queue, n, a, dx, dx);
    expect("scale in place", [&](std::size_t i) { x[i] = narrow<T>(a * widen(x[i])); });
    multiply(queue, n, dx, dz, dz);
    expect("multiply in place", [&](std::size_t i) { z[i] = narrow<T>(widen(x[i]) * widen(z[i])); });
    copy(queue, n, dx, dy);
    expect("copy", [&](std::size_t i) { y[i] = x[i]; });
    fill(queue, n, b, dz);
    expect("fill", [&](std::size_t i) { z[i] = narrow<T>(b); });
  }
}

TEST(MixedPrecision, EachPairOfTypesHasItsOwnKey) {
  Machine machine;
  Array<float> x = machine.upload(randomValues<float>(100, 1));
  Array<Half> half(machine.tuner.backend(), 100);
  Array<double> wide(machine.tuner.backend(), 100);
  copy(machine.queue, 100, x.data(), half.data());
  copy(machine.queue, 100, x.data(), wide.data());
  copy(machine.queue, 100, half.data(), x.data());
  copy(machine.queue, 100, wide.data(), x.data());
  EXPECT_EQ(machine.tuner.stats().tuned, 4U);
}

template <class T>
class Sparse : public testing::Test {};
using SparseTypes = testing::Types<double, float>;
TYPED_TEST_SUITE(Sparse, SparseTypes);

TYPED_TEST(Sparse, RowsAddInStoredOrder) {
  using T = TypeParam;
  constexpr std::size_t rows = 597;
  std::mt19937 generator(1);
  std::vector<std::int32_t> starts{0}, columns, someRows;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < (row == 5 ? 300 : row % 19); ++k) columns.push_back(generator() % rows);
    starts.push_back(columns.size());
    if (row % 3 == 0) someRows.push_back(row);
  }
  const std::vector<T> values = randomValues<T>(columns.size(), 2), x = randomValues<T>(rows, 3);
  std::vector<T> all(rows), some(rows, 7);
  for (std::size_t row = 0; row < rows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) all[row] += values[k] * x[columns[k]];
    if (row % 3 == 0) some[row] = all[row];
  }

  Machine machine;
  const auto ds = machine.upload(starts), dc = machine.upload(columns), list = machine.upload(someRows);
  auto dv = machine.upload(values), dx = machine.upload(x), dy = machine.upload(std::vector<T>(rows, 7));
  const CsrView<T> matrix{rows, columns.size(), ds.data(), dc.data(), dv.data()};
  spmvRows(machine.queue, matrix, list.size(), list.data(), dx.data(), dy.data());
  EXPECT_TRUE(sameBits(dy.download(), some));
  spmv(machine.queue, matrix, dx.data(), dy.data());
  EXPECT_TRUE(sameBits(dy.download(), all));
}

}  // namespace
}  // namespace reprotune::test
