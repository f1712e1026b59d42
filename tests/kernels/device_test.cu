// What exists only on CUDA: sums inside a user's kernel, streams and graphs.

#include <algorithm>
#include <random>

#include <reprotune/blas.hpp>
#include <reprotune/block_sum.cuh>
#include <reprotune/cuda.cuh>
#include <reprotune/reduce.hpp>

#include "kernels/fixture.hpp"
#include "kernels/hard_sums.hpp"

namespace reprotune::test {
namespace {

/// Each block sums all terms twice over: once for its own value, and once into the total.
__global__ void sumInEachBlock(const double* terms, int n, double* values, ExactSum* total) {
  __shared__ BlockSum::Storage storage;
  const int thread = threadIdx.x + blockDim.x * threadIdx.y, threads = blockDim.x * blockDim.y;
  BlockSum forValue(storage);
  for (int i = thread; i < n; i += threads) forValue.add(terms[i]);
  const double value = forValue.value();
  if (thread == 0) values[blockIdx.x] = value;

  BlockSum forTotal(storage);
  for (int i = thread; i < n; i += threads) forTotal.add(terms[i]);
  forTotal.mergeInto(total);
}

TEST(BlockSum, IsExactInBlocksOfAnyShape) {
  Machine machine;
  if (machine.queue.onHost()) GTEST_SKIP() << "needs a GPU";
  const Dim3 blocks[] = {1, 7, 32, 45, {10, 13}, 256, 1024};
  for (std::uint64_t seed = 0; seed < 48; ++seed) {
    std::vector<double> terms = troublesomeTerms(seed, false);
    const Array<double> x = machine.upload(terms);
    Array<double> values(machine.tuner.backend(), 2);
    Array<ExactSum> total = machine.upload(std::vector<ExactSum>(1));
    sumInEachBlock<<<2, blocks[seed % std::size(blocks)]>>>(x.data(), static_cast<int>(x.size()), values.data(),
                                                            total.data());
    checkCudaLaunch();
    for (const double value : values.download())
      EXPECT_EQ(hex(value), hex(referenceSum<double>(terms))) << "seed " << seed;
    ExactSum difference = total.download()[0];
    for (int block = 0; block < 2; ++block) {
      for (const double term : terms) difference.add(-term);
    }
    EXPECT_EQ(difference.value(), 0) << "seed " << seed;
  }
}

__global__ void normalizeEach(ExactSum* sums, detail::DigitRange* ranges) {
  const detail::DigitRange used = detail::normalizeByWarp(sums[blockIdx.x].words(), threadIdx.x);
  if (threadIdx.x == blockIdx.x % 32) ranges[blockIdx.x] = used;
}

/// A few words, or many, near the values at which a carry changes. Some cancel the word below.
ExactSum awkwardWords(std::mt19937_64& random) {
  ExactSum sum;
  std::int64_t* words = sum.words();
  for (std::uint64_t count = random() % (random() % 2 == 0 ? 4 : 80); count > 0; --count) {
    const std::size_t d = random() % (detail::digitCount - 2);
    const std::int64_t sign = random() % 2 == 0 ? 1 : -1;
    const std::int64_t sizes[] = {1, 1LL << 31, 1LL << 32, static_cast<std::int64_t>(random() >> 3U)};
    words[d] = sign * (sizes[random() % 4] + static_cast<std::int64_t>(random() % 3) - 1);
    if (random() % 3 == 0) words[d + 1] = -(words[d] >> detail::digitBits);
  }
  for (int flag = detail::digitCount; flag < detail::sumWords; ++flag) words[flag] = random() % 3;
  return sum;
}

TEST(ExactSumOnDevice, AWarpNormalisesAsOneThreadDoes) {
  Machine machine;
  if (machine.queue.onHost()) GTEST_SKIP() << "needs a GPU";
  std::mt19937_64 random(1);
  std::vector<ExactSum> sums(20000);
  for (ExactSum& sum : sums) sum = awkwardWords(random);
  Array<ExactSum> onDevice = machine.upload(sums);
  Array<detail::DigitRange> ranges(machine.tuner.backend(), sums.size());
  normalizeEach<<<sums.size(), 32>>>(onDevice.data(), ranges.data());
  checkCudaLaunch();
  const std::vector<ExactSum> found = onDevice.download();
  const std::vector<detail::DigitRange> used = ranges.download();
  for (std::size_t i = 0; i < sums.size(); ++i) {
    std::int64_t* words = sums[i].words();
    ASSERT_EQ(used[i].top, detail::normalize(words)) << i;
    ASSERT_TRUE(std::equal(words, words + detail::sumWords, found[i].words())) << i;
    const auto* first = std::find_if(words, words + detail::digitCount, [](std::int64_t word) { return word != 0; });
    ASSERT_EQ(used[i].first, first - words) << i;
  }
}

TEST(Graph, ReplaysKernelsAndReductionsThatWereColdWhenCaptured) {
  Machine machine;
  if (machine.queue.onHost()) GTEST_SKIP() << "needs a GPU";
  constexpr std::size_t n = 100003;
  Array<double> x = machine.upload(std::vector<double>(n, 1)), y = machine.upload(std::vector<double>(n, 0));
  Array<double> result(machine.tuner.backend(), 1);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  Queue queue(machine.tuner, stream);

  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  axpy(queue, n, 1.0, x.data(), y.data());
  sum(queue, n, y.data(), result.data());
  EXPECT_THAT([&] { sum(queue, n, y.data()); }, throwsWith("cannot be captured"));
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(machine.tuner.stats().pinned, 2U);

  ASSERT_EQ(cudaGraphInstantiate(&ready, graph), cudaSuccess);
  for (int replay = 1; replay <= 3; ++replay) {
    ASSERT_EQ(cudaGraphLaunch(ready, stream), cudaSuccess);
    EXPECT_EQ(result.download(stream)[0], 1.0 * replay * n);
  }
  cudaGraphExecDestroy(ready);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

}  // namespace
}  // namespace reprotune::test
