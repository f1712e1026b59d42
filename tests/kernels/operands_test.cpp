// What the library's calls refuse, and what comes close but is right.

#include <numeric>

#include <reprotune/blas.hpp>
#include <reprotune/collectives.hpp>
#include <reprotune/extremum.hpp>
#include <reprotune/reduce.hpp>
#include <reprotune/scatter.hpp>
#include <reprotune/segmented_sum.hpp>
#include <reprotune/sparse.hpp>

#include "kernels/fixture.hpp"
#include "kernels/functors.hpp"
#include "kernels/strict_backend.hpp"

namespace reprotune::test {
namespace {

using testing::ElementsAre;

#define EXPECT_REFUSED(call, text) EXPECT_THAT([&] { call; }, throwsWith<Error>(text))

std::vector<double> countingFromOne(std::size_t n) {
  std::vector<double> values(n);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

/// `p` holds 1 to 64, and `q` holds the same. The matrix reverses four elements.
class Overlap : public testing::Test, protected Machine {
 protected:
  explicit Overlap(Options options = {}) : Machine(std::move(options)) {}

  void expectUnchanged() { EXPECT_EQ(first.download(), countingFromOne(64)); }
  std::vector<double> at(std::size_t start, std::size_t count) {
    const std::vector<double> all = first.download();
    return {all.begin() + start, all.begin() + start + count};
  }

  Array<double> first = upload(countingFromOne(64)), second = upload(countingFromOne(64));
  double *p = first.data(), *q = second.data();
  Array<std::int32_t> rising = upload<std::int32_t>({0, 1, 2, 3, 4}), falling = upload<std::int32_t>({3, 2, 1, 0});
  Array<double> ones = upload<double>({1, 1, 1, 1});
  CsrView<double> matrix{4, 4, rising.data(), falling.data(), ones.data()};
};

TEST_F(Overlap, InPartIsRefusedByEveryElementWiseCall) {
  for (double* y : {p + 1, p + 15}) {
    double* x = p + 8;
    EXPECT_REFUSED(copy(queue, 8, x, y), "copy: y overlaps x");
    EXPECT_REFUSED(scale(queue, 8, 2.0, x, y), "scale: y overlaps x");
    EXPECT_REFUSED(axpy(queue, 8, 2.0, x, y), "axpy: y overlaps x");
    EXPECT_REFUSED(xpay(queue, 8, x, 2.0, y), "xpay: y overlaps x");
    EXPECT_REFUSED(axpby(queue, 8, 2.0, x, 2.0, y), "axpby: y overlaps x");
    EXPECT_REFUSED(axpyNorm2(queue, 8, 2.0, x, y), "axpyNorm2: y overlaps x");
    EXPECT_REFUSED(multiply(queue, 8, x, q, y), "multiply: z overlaps x");
    EXPECT_REFUSED(multiply(queue, 8, y, x, y), "multiply: z overlaps y");
    EXPECT_REFUSED(axpyZpbx(queue, 8, 2.0, x, y, q, 2.0), "axpyZpbx: y overlaps x");
    EXPECT_REFUSED(axpyZpbx(queue, 8, 2.0, x, q, y, 2.0), "axpyZpbx: x overlaps z");
    EXPECT_REFUSED(axpyZpbx(queue, 8, 2.0, q, x, y, 2.0), "axpyZpbx: y overlaps z");
  }
  EXPECT_REFUSED(axpyZpbx(queue, 8, 2.0, p, p, q, 2.0), "axpyZpbx: y overlaps x");
  EXPECT_REFUSED(copy(queue, 8, p, reinterpret_cast<float*>(p)), "copy: y overlaps x");
  EXPECT_REFUSED(copy(queue, 8, reinterpret_cast<float*>(p), p), "copy: y overlaps x");
  expectUnchanged();
}

TEST_F(Overlap, OfWholeRangesOrOfInputsAloneIsAllowed) {
  copy(queue, 2, p, p);
  axpy(queue, 2, 2.0, p, p);
  EXPECT_EQ(axpyNorm2(queue, 2, 1.0, p, p), 180);
  multiply(queue, 2, p, p + 1, p + 3);
  EXPECT_THAT(at(0, 5), ElementsAre(6, 12, 3, 72, 36));
  axpyZpbx(queue, 2, 1.0, p + 10, p + 12, p + 12, 2.0);
  EXPECT_THAT(at(10, 4), ElementsAre(35, 38, 24, 26));
}

TEST_F(Overlap, OfAProductWithItsInputsIsRefused) {
  EXPECT_REFUSED(spmv(queue, matrix, p, p), "spmv: y overlaps x");
  EXPECT_REFUSED(spmv(queue, matrix, p + 3, p), "spmv: y overlaps x");
  EXPECT_REFUSED(spmv<double>(queue, {4, 0, matrix.rowStarts, matrix.columns, matrix.values}, p, p), "y overlaps x");
  EXPECT_REFUSED(spmvRows(queue, matrix, 2, rising.data(), p, p), "spmvRows: y overlaps x");
  EXPECT_REFUSED(spmv(queue, matrix, p, ones.data()), "y overlaps matrix.values");
  const CsrView<float> narrow{4, 4, rising.data(), falling.data(), reinterpret_cast<float*>(q)};
  const auto asFloats = [](auto* data) { return reinterpret_cast<float*>(data); };
  EXPECT_REFUSED(spmv(queue, narrow, asFloats(p), asFloats(rising.data() + 1)), "y overlaps matrix.rowStarts");
  EXPECT_REFUSED(spmv(queue, narrow, asFloats(p), asFloats(falling.data())), "y overlaps matrix.columns");
  EXPECT_REFUSED(spmvRows(queue, matrix, 1, reinterpret_cast<std::int32_t*>(p), q, p), "y overlaps rowList");
  if (queue.onHost()) {
    EXPECT_REFUSED(spmv(queue, matrix, p, p + 3), "spmv: y overlaps x");
  }
  expectUnchanged();
}

TEST_F(Overlap, IsNotSuspectedOfAProductBesideItsVector) {
  spmv(queue, matrix, p + 4, p);
  spmv(queue, matrix, p + 4, p + 8);
  EXPECT_THAT(at(0, 12), ElementsAre(8, 7, 6, 5, 5, 6, 7, 8, 8, 7, 6, 5));
  const Array<std::int32_t> twoColumns = upload<std::int32_t>({0, 1, 1, 0});
  matrix.columns = twoColumns.data();
  spmv(queue, matrix, p + 20, p + 22);
  EXPECT_THAT(at(20, 6), ElementsAre(21, 22, 21, 22, 22, 21));
}

TEST_F(Overlap, OfAScatterWithItsInputsIsRefused) {
  ScatterWorkspace workspace(queue);
  ScatterPlan plan(queue, 4, 4, falling.data());
  EXPECT_REFUSED(scatterAdd(queue, {4, 4}, falling.data(), p, p), "scatterAdd: out overlaps x");
  EXPECT_REFUSED(workspace.add({4, 4, 2}, falling.data(), p, p + 7), "out overlaps x");
  EXPECT_REFUSED(workspace.add({4, 1}, falling.data(), p, reinterpret_cast<double*>(falling.data())),
                 "out overlaps index");
  EXPECT_REFUSED(plan.add(p + 7, p, 2), "ScatterPlan::add: out overlaps x");
  expectUnchanged();
  plan.add(p, p + 4);
  EXPECT_THAT(at(4, 4), ElementsAre(9, 9, 9, 9));
}

TEST_F(Overlap, OfAResultWithWhatIsStillToBeReadIsRefused) {
  EXPECT_REFUSED(batchedSum(queue, 4, 4, 4, p, p), "batchedSum: results overlaps x");
  EXPECT_REFUSED(batchedSum(queue, 4, 2, 8, p, p + 5), "batchedSum: results overlaps x");
  EXPECT_REFUSED(batchedSum(queue, 2, 4, 0, p, p + 3), "batchedSum: results overlaps x");
  EXPECT_REFUSED(segmentedSum(queue, 4, rising.data(), 4, p, p + 3), "segmentedSum: results overlaps x");
  EXPECT_REFUSED(segmentedSum(queue, 4, rising.data(), 4, p, reinterpret_cast<float*>(rising.data())),
                 "overlaps offsets");
  const std::vector<const double*> xs{q, q, q, q, p};
  EXPECT_REFUSED(multiDot<double>(queue, 8, xs, q, p), "multiDot: results overlaps one of xs");
  EXPECT_REFUSED(multiDot<double>(queue, 8, xs, p + 8, p + 8), "multiDot: results overlaps y");
  Array<ExactSum> sums(tuner.backend(), 2);
  EXPECT_REFUSED(roundSums(queue, 2, sums.data(), reinterpret_cast<double*>(sums.data())), "values overlaps sums");
  expectUnchanged();
}

TEST_F(Overlap, OfAResultWithWhatHasBeenReadIsAllowed) {
  sum(queue, 4, p, p);
  dot(queue, 2, p + 4, q, p + 5);
  axpyNorm2(queue, 2, 1.0, p + 6, q, p + 6);
  EXPECT_THAT(at(0, 8), ElementsAre(10, 2, 3, 4, 5, 17, 164, 8));

  const std::vector<const double*> xs{p + 8, p + 10};
  multiDot<double>(queue, 2, xs, ones.data(), p + 8);
  batchedSum(queue, 1, 4, 4, p + 12, p + 13);
  EXPECT_THAT(at(8, 6), ElementsAre(19, 23, 11, 12, 13, 58));

  batchedSum(queue, 3, 2, 5, p + 20, p + 22);  // Between two rows.
  batchedSum(queue, 3, 1, 1, p + 25, p + 25);
  EXPECT_THAT(at(22, 6), ElementsAre(43, 53, 63, 26, 27, 28));

  extremumInto(queue, Extreme::least, 8, p + 40, reinterpret_cast<Extremum<double>*>(p + 42));
  EXPECT_EQ(at(42, 1)[0], 41);
}

/// On a backend that cannot reach the host's ordinary memory.
class Pointers : public Overlap {
 protected:
  Pointers() : Overlap({.customBackend = gpuIsUnderTest() ? nullptr : std::make_shared<StrictBackend>()}) {}

  static bool gpuIsUnderTest() { return Tuner().backend().kind() == BackendKind::cuda; }

  /// Each call, with `bad` in place of one operand of at least 4 elements, after its key has been settled.
  void expectEachRefused(double* bad, const std::string& why) {
    const auto expect = [&](const std::string& operand, FunctionRef<void(double*)> call) {
      fill(queue, 64, 0.0, q);  // Zeros are good indices too.
      call(q);
      EXPECT_THAT([&] { call(bad); }, throwsWith<Error>(operand + " " + why));
    };
    const auto indices = [](double* data) { return reinterpret_cast<std::int64_t*>(data); };
    const auto complex = [](double* data) { return reinterpret_cast<std::complex<double>*>(data); };
    double* other = p + 8;
    expect("copy: x", [&](double* v) { copy(queue, 4, v, p); });
    expect("copy: y", [&](double* v) { copy(queue, 4, p, v); });
    expect("fill: y", [&](double* v) { fill(queue, 4, 1.0, v); });
    expect("scale: x", [&](double* v) { scale(queue, 4, 1.0, v, p); });
    expect("axpy: x", [&](double* v) { axpy(queue, 4, 1.0, v, p); });
    expect("axpyZpbx: z", [&](double* v) { axpyZpbx(queue, 4, 1.0, p, other, v, 1.0); });
    expect("multiply: y", [&](double* v) { multiply(queue, 4, p, v, other); });
    expect("sum: x", [&](double* v) { sum(queue, 4, v); });
    expect("dot: y", [&](double* v) { dot(queue, 4, p, v); });
    expect("complexDot: x", [&](double* v) { dot(queue, 2, complex(v), complex(p)); });
    expect("norm2: x", [&](double* v) { norm2(queue, 4, v); });
    expect("axpyNorm2: y", [&](double* v) { axpyNorm2(queue, 4, 1.0, p, v); });
    expect("multiDot: one of xs", [&](double* v) { multiDot<double>(queue, 4, {{p, p, v}}, p, other); });
    expect("multiDot: results", [&](double* v) { multiDot<double>(queue, 4, {{p, p, p, p}}, p, v); });
    expect("extremum: x", [&](double* v) { minimum(queue, 4, v); });
    expect("spmv: y", [&](double* v) { spmv(queue, matrix, p, v); });
    expect("spmv: matrix.values", [&](double* v) {
      spmv<double>(queue, {4, 4, rising.data(), falling.data(), v}, p, other);
    });
    expect("batchedSum: x", [&](double* v) { batchedSum(queue, 2, 1, 3, v, p); });
    expect("batchedSum: results", [&](double* v) { batchedSum(queue, 4, 1, 1, p, v); });
    expect("segmentedSum: offsets", [&](double* v) { segmentedSum(queue, 3, indices(v), 4, p, other); });
    expect("scatterAdd: index", [&](double* v) { scatterAdd(queue, {4, 4}, indices(v), p, other); });
    expect("scatterAdd: x", [&](double* v) { scatterAdd(queue, {2, 4, 2}, falling.data(), v, p); });
    expect("scatterAdd: out", [&](double* v) { scatterAdd(queue, {4, 4}, falling.data(), p, v); });
    expect("ScatterPlan: index", [&](double* v) { ScatterPlan(queue, 4, 4, indices(v)); });
    const Array<ExactSum> sums = upload(std::vector<ExactSum>(4));
    expect("roundSums: values", [&](double* v) { roundSums(queue, 4, sums.data(), v); });
  }
};

TEST_F(Pointers, ThatAreNullAreRefusedUnlessTheRangeIsEmpty) {
  double* null = nullptr;
  expectEachRefused(null, "is a null pointer");
  EXPECT_REFUSED(sum(queue, 0, p, null), "sum: result is a null pointer");
  EXPECT_REFUSED(sum(queue, 4, p, static_cast<ExactSum*>(nullptr)), "sum: result is a null pointer");
  EXPECT_REFUSED(spmv(queue, matrix, null, p), "spmv: x is a null pointer");
  EXPECT_REFUSED(spmvRows(queue, matrix, 1, nullptr, q, p), "rowList is a null pointer");

  copy(queue, 0, null, null);
  batchedSum(queue, 2, 0, 5, null, p);
  EXPECT_EQ(sum(queue, 0, null), 0);
  EXPECT_EQ(minimum(queue, 0, null).index, -1);
}

TEST_F(Pointers, ToTheHostAreRefusedWhereKernelsCannotReachIt) {
  double onHost[4] = {};
  if (tuner.backend().reaches(onHost)) GTEST_SKIP() << "this device reaches all of the host's memory";
  expectEachRefused(onHost, "points to memory that the device cannot reach");
  EXPECT_REFUSED(sum(queue, 4, p, onHost), "sum: result points to memory");
  Extremum<double> least{};
  EXPECT_REFUSED(extremumInto(queue, Extreme::least, 4, p, &least), "extremumInto: result points to memory");
  EXPECT_REFUSED(countInto(queue, 4, onHost), "count: result points to memory");

  Array<double> pinned(tuner.backend(), 1, Memory::pinned);
  countInto(queue, 4, pinned.data());
  EXPECT_THAT(pinned.download(), ElementsAre(4));
}

TEST_F(Pointers, TooCloseToTheEndOfTheirAllocationAreRefused) {
  // A GPU may know its small allocations only as parts of a larger one.
  Array<double> large(tuner.backend(), 1 << 20);
  const std::optional<Allocation> block = tuner.backend().allocationOf(large.data());
  ASSERT_TRUE(block);
  double* lastThree = reinterpret_cast<double*>(block->limit) - 3;
  expectEachRefused(lastThree, "needs");
  fill(queue, 3, 1.0, lastThree);
  EXPECT_REFUSED(sum(queue, 4, lastThree), "sum: x needs 4 elements, but its allocation ends after 3");
}

TEST_F(Pointers, WithANegativeLengthAreRefused) {
  EXPECT_REFUSED(fill(queue, -1, 0.0, p), "negative size");
  EXPECT_REFUSED(sum(queue, (std::size_t{1} << 61U) + 1, p), "negative size");
  EXPECT_REFUSED(batchedSum(queue, 3, 1, std::size_t{1} << 63U, p, q), "negative size");
}

TEST(PointerChecks, AskTheBackendOnceAndGoByItsLimit) {
  const auto backend = std::make_shared<StrictBackend>();
  Machine machine({.customBackend = backend});
  Array<double> x = machine.upload(countingFromOne(64));
  const auto lookUpsOf = [&](std::size_t calls) {
    const int before = backend->lookUps;
    for (std::size_t i = 0; i < calls; ++i) axpy(machine.queue, 1, 1.0, x.data() + i, x.data() + 32 + i);
    return backend->lookUps - before;
  };
  EXPECT_GT(lookUpsOf(1), 0);
  EXPECT_EQ(lookUpsOf(1), 0);
  // At about one address in 100, five of this many ranges share a set, and push each other out.
  const int atFirst = lookUpsOf(32);
  EXPECT_LT(lookUpsOf(32), atFirst / 2);

  machine.queue.divert([](Tunable&) {});
  EXPECT_REFUSED(fill(machine.queue, 65, 0.0, x.data()), "ends after 64");
  backend->bytesThatFollow = sizeof(double);
  EXPECT_NO_THROW(fill(machine.queue, 65, 0.0, x.data()));
}

#undef EXPECT_REFUSED

}  // namespace
}  // namespace reprotune::test
