#include <algorithm>
#include <cstdlib>
#include <vector>

#include <reprotune/array.hpp>
#include <reprotune/cuda.cuh>
#include <reprotune/tuner.hpp>

#include "support/support.hpp"

namespace reprotune::test {
namespace {

using testing::Each;

constexpr int length = 4096;

__global__ void addToEach(int n, float amount, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += amount;
}

__global__ void setEach(int n, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 1;
}

/// Keeps more than 64 registers live, which is too many for a block of 1024.
__global__ void hoardRegisters(int rounds, const float* x, float* y) {
  constexpr int count = 120;
  float held[count];
#pragma unroll
  for (int k = 0; k < count; ++k) held[k] = x[k];
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < count; ++k) held[k] *= held[(k + 1) % count];
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < count; ++k) sum += held[k];
  if (threadIdx.x == 0) *y = sum;
}

__global__ void idle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

__global__ void stopDead() { __trap(); }

/// The real backend, on a device that claims to be full.
class FullDevice final : public Backend {
 public:
  const DeviceInfo& device() const override { return real_->device(); }
  void* allocate(std::size_t bytes, Memory memory) override {
    if (memory == Memory::device) return real_->allocate(std::size_t{1} << 50U, memory);
    pinnedBytes += bytes;
    return real_->allocate(bytes, memory);
  }
  void release(void* data, Memory memory) noexcept override { real_->release(data, memory); }
  void copyRows(void* to, std::size_t toPitch, const void* from, std::size_t fromPitch, std::size_t rowBytes,
                std::size_t rows, Stream stream) override {
    real_->copyRows(to, toPitch, from, fromPitch, rowBytes, rows, stream);
  }
  void fill(const Buffer& range, unsigned char value, Stream stream) override { real_->fill(range, value, stream); }
  std::uint64_t digest(const Buffer& range, Stream stream) override { return real_->digest(range, stream); }
  std::uint64_t unorderedDigest(const Buffer& range, Stream stream) override {
    return real_->unorderedDigest(range, stream);
  }
  void synchronize(Stream stream) override { real_->synchronize(stream); }
  bool isCapturing(Stream stream) override { return real_->isCapturing(stream); }
  void checkLaunch() override { real_->checkLaunch(); }
  double time(FunctionRef<void()> work, int calls, Stream stream) override { return real_->time(work, calls, stream); }

  std::size_t pinnedBytes = 0;

 private:
  std::shared_ptr<Backend> real_ = makeBackend(BackendKind::cuda);
};

class OnGpu : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(cudaGetLastError(), cudaSuccess); }

  Options options() {
    Options result;
    result.resourcePath = directory.path().string();
    result.onMessage = messages.sink();
    return result;
  }

  LaunchResult addTwo(Tuner& tuner, Stream stream = nullptr) {
    return tuner.launch(
        {.key = {"add", length}, .space = threads(length), .updates = {{y.data(), length}}, .stream = stream},
        [&](const TuneParam& p) { addToEach<<<p.grid, p.block, 0, p.stream>>>(length, 2, y.data()); });
  }

  TempDir directory;
  Messages messages;
  std::shared_ptr<Backend> backend = makeBackend(BackendKind::cuda);
  Array<float> y{*backend, std::vector<float>(length, 1)};
};

TEST_F(OnGpu, AnAccumulatingKernelLeavesTheResultOfOneLaunch) {
  Options cold = options();
  cold.timing = Timing::cold;
  Tuner tuner(cold);
  EXPECT_EQ(addTwo(tuner).source, Source::tuned);
  EXPECT_THAT(y.download(), Each(3));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(OnGpu, TooManyRegistersOrTooMuchSharedMemoryIsSkipped) {
  cudaFuncAttributes attributes{};
  checkCuda(cudaFuncGetAttributes(&attributes, hoardRegisters), "reading the kernel's limits");
  ASSERT_LT(attributes.maxThreadsPerBlock, 1024);
  Options verbose = options();
  verbose.verbose = 2;
  Tuner tuner(verbose);
  float* last = y.data() + length - 1;
  const TuneSpace space = TuneSpace().blocks({1024, 64}).sharedBytes({0, 60000});
  const LaunchResult result = tuner.launch(
      {.key = {"hoard"}, .space = space, .writes = {{last, 1}}},
      [&](const TuneParam& p) { hoardRegisters<<<p.grid, p.block, p.sharedBytes, p.stream>>>(3, y.data(), last); });
  EXPECT_EQ(result.param.block.x, 64U);
  EXPECT_EQ(result.param.sharedBytes, 0U);
  EXPECT_EQ(messages.count("skipped"), 3);
  EXPECT_EQ(y.download().back(), 120);
}

TEST_F(OnGpu, AFastCandidateThatWritesHalfItsOutputLoses) {
  Tuner tuner(options());
  const TuneSpace space = TuneSpace(threads(length)).blocks({256}).knob("delay", {20000000, 0});
  const LaunchResult result =
      tuner.launch({.key = {"set"}, .space = space, .writes = {{y.data(), length}}}, [&](const TuneParam& p) {
        idle<<<1, 1, 0, p.stream>>>(p.knob("delay"));
        setEach<<<p.grid, p.block, 0, p.stream>>>(p.knob("delay") == 0 ? length / 2 : length, y.data());
      });
  EXPECT_NE(result.param.knob("delay"), 0);
  EXPECT_EQ(messages.count("leaves element 2048 of output 1 unwritten"), 1);
  EXPECT_THAT(y.download(), Each(1));
}

TEST_F(OnGpu, AStridedRangeIsSavedOnTheHostWhenTheDeviceIsFull) {
  const auto full = std::make_shared<FullDevice>();
  Options cramped = options();
  cramped.customBackend = full;
  Tuner tuner(cramped);
  constexpr int half = length / 2;
  const Launch launch{.key = {"rows"}, .space = threads(100), .updates = {Buffer::strided(y.data(), 100, 2, half)}};
  const LaunchResult result = tuner.launch(launch, [&](const TuneParam& p) {
    for (const int first : {0, half}) addToEach<<<p.grid, p.block, 0, p.stream>>>(100, 2, y.data() + first);
  });
  EXPECT_EQ(result.source, Source::tuned);
  EXPECT_EQ(full->pinnedBytes, 200 * sizeof(float));
  const std::vector<float> values = y.download();
  for (int i = 0; i < length; ++i) ASSERT_EQ(values[i], i % half < 100 ? 3 : 1) << i;
}

TEST_F(OnGpu, AColdKeyDuringCaptureLeavesTheGraphValidAndIsPinned) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  Tuner tuner(options());
  checkCuda(cudaStreamCreate(&stream), "creating a stream");
  checkCuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "beginning a capture");
  const LaunchResult captured = addTwo(tuner, stream);
  checkCuda(cudaStreamEndCapture(stream, &graph), "ending the capture");
  checkCuda(cudaGraphInstantiate(&executable, graph, 0), "instantiating the graph");
  checkCuda(cudaGraphLaunch(executable, stream), "launching the graph");
  EXPECT_EQ(captured.source, Source::pinned);
  EXPECT_THAT(y.download(stream), Each(3));

  Tuner later(options());
  const LaunchResult replayed = addTwo(later, stream);
  EXPECT_EQ(replayed.source, Source::cached);
  EXPECT_EQ(replayed.param.block, captured.param.block);
  EXPECT_THAT(y.download(stream), Each(5));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

TEST_F(OnGpu, TuningOnAnotherStreamLeavesACaptureIntact) {
  cudaStream_t capturing = nullptr, other = nullptr;
  cudaGraph_t graph = nullptr;
  Tuner tuner(options());
  for (cudaStream_t* stream : {&capturing, &other}) {
    checkCuda(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking), "creating a stream");
  }
  checkCuda(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal), "beginning a capture");
  idle<<<1, 32, 0, capturing>>>(100);
  EXPECT_EQ(addTwo(tuner, other).source, Source::tuned);
  EXPECT_EQ(cudaStreamEndCapture(capturing, &graph), cudaSuccess);
  EXPECT_THAT(y.download(other), Each(3));
  cudaGraphDestroy(graph);
  for (cudaStream_t stream : {capturing, other}) cudaStreamDestroy(stream);
}

/// Tunes a kernel that traps with blocks of 64.
LaunchResult launchFragile(const std::string& directory) {
  Options options;
  options.resourcePath = directory;
  Tuner tuner(options);
  return tuner.launch({.key = {"fragile"}, .space = TuneSpace().blocks({32, 64})}, [](const TuneParam& p) {
    if (p.block.x == 64) stopDead<<<1, 1, 0, p.stream>>>();
    idle<<<1, p.block, 0, p.stream>>>(100);
  });
}

/// The child process runs this test again from its start, and so finds its parent's directory in the environment.
TEST(OnGpuDeathTest, ACandidateThatKillsTheContextIsSkippedAfterARestart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const char* inherited = std::getenv("FRAGILE_TEST_DIRECTORY");
  const auto own = inherited == nullptr ? std::make_unique<TempDir>() : nullptr;
  const std::string directory = own ? own->path().string() : inherited;
  const ScopedVariable forChild("FRAGILE_TEST_DIRECTORY", directory);
  const auto crash = [&] {
    try {
      launchFragile(directory);
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(3);
    }
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(3), "'fragile' brought the device down with block=64");
  EXPECT_EQ(launchFragile(directory).source, Source::tuned);
}

}  // namespace
}  // namespace reprotune::test
