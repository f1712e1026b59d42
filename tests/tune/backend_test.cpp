#include <reprotune/backend.hpp>

#include <atomic>
#include <cmath>

#include <reprotune/array.hpp>
#include <reprotune/digest.hpp>
#include <reprotune/host.hpp>
#include <reprotune/tuner.hpp>

#include "support/support.hpp"

namespace reprotune::test {
namespace {

std::uint64_t digestOf(const std::vector<double>& values) {
  Digest digest;
  digest.add<double>(values);
  return digest.value;
}

TEST(Backend, TouchesOnlyTheRowsOfAStridedRange) {
  const Tuner tuner;
  Backend& backend = tuner.backend();
  const std::vector<double> values{1, 2, 3, 4, 5, 6, 7, 8};
  Array<double> x(backend, values), packed(backend, 4);
  const Buffer range = Buffer::strided(x.data() + 1, 2, 2, 4);

  EXPECT_EQ(backend.digest(range, nullptr), digestOf({2, 3, 6, 7}));
  backend.copyRows(packed.data(), range.rowBytes, range.data, range.pitch, range.rowBytes, range.rows, nullptr);
  EXPECT_THAT(packed.download(), testing::ElementsAre(2, 3, 6, 7));
  backend.fill(range, 0, nullptr);
  EXPECT_THAT(x.download(), testing::ElementsAre(1, 0, 0, 4, 5, 0, 0, 8));
}

TEST(Backend, HandlesOrdinaryHostMemory) {
  const Tuner tuner;
  std::vector<double> values{1, 2};
  EXPECT_EQ(tuner.backend().digest({values.data(), 2}, nullptr), digestOf(values));
  tuner.backend().fill({values.data(), 1}, 0, nullptr);
  EXPECT_THAT(values, testing::ElementsAre(0, 2));
}

TEST(Backend, GoesOnAfterAnAllocationFails) {
  if (REPROTUNE_TEST_SANITIZED) GTEST_SKIP() << "sanitizers end the process instead";
  const Tuner tuner;
  EXPECT_THROW(Array<char>(tuner.backend(), std::size_t{1} << 60), OutOfMemory);
  EXPECT_NO_THROW(tuner.backend().checkLaunch());
}

TEST(Digest, DependsOnOrderAndBitsButNotOnThePartition) {
  const std::vector<double> values{1, 2, 3};
  Digest parts;
  parts.add(std::span(values).subspan(1), 1);
  parts.add(std::span(values).first(1), 0);
  EXPECT_EQ(parts.value, digestOf(values));
  EXPECT_NE(digestOf({2, 1, 3}), digestOf(values));
  EXPECT_NE(digestOf({0.0}), digestOf({-0.0}));
  EXPECT_NE(digestOf({0.0}), digestOf({0.0, 0.0}));
  EXPECT_EQ(digestOf({std::nan("1")}), digestOf({-std::nan("2")}));
}

TEST(ParallelFor, VisitsEachIndexOnceEvenWhenNested) {
  std::vector<int> visits(597 * 3);
  parallelFor(597, 8, [&](std::size_t begin, std::size_t end) {
    parallelFor(3 * (end - begin), 8, [&](std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) ++visits[3 * begin + i];
    });
  });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(ParallelFor, RethrowsAndStaysUsable) {
  EXPECT_THROW(parallelFor(100, 8, [](std::size_t, std::size_t) { throw Error("no"); }), Error);
  std::atomic<std::size_t> count = 0;
  parallelFor(100, 8, [&](std::size_t begin, std::size_t end) { count += end - begin; });
  EXPECT_EQ(count, 100U);
}

}  // namespace
}  // namespace reprotune::test
