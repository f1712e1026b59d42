#include <algorithm>
#include <barrier>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include <unistd.h>

#include <fmt/core.h>

#include <reprotune/host.hpp>
#include <reprotune/tuner.hpp>

#include "bench/bench.hpp"
#include "bench/statistics.hpp"

namespace reprotune::bench {
namespace {

constexpr int hotKeys = 64;
constexpr int loadedEntries = 100000;
constexpr Target hitTarget{100};

/// With `WithAux`, the key has two more parts.
template <bool WithAux>
void launchEmpty(Tuner& tuner, int n) {
  tuner.launch({.key = {"saxpy", n, WithAux ? KeyField{"periodic", {"order", 4}} : KeyField()},
                .space = threads(n),
                .updates = {{static_cast<float*>(nullptr), 0}}},
               [](const TuneParam&) {});
}

/// The median over rounds, for launches that go round this many keys.
template <bool WithAux>
double nanosecondsForHit(Tuner& tuner, int keys) {
  constexpr int launches = 200000;
  std::vector<double> rounds(11);
  for (double& round : rounds) {
    round = 1e9 / launches * wallSeconds([&] {
              for (int i = 0; i < launches; ++i) launchEmpty<WithAux>(tuner, 1000 + (i & (keys - 1)));
            });
  }
  return median(rounds);
}

/// A cache with an entry for each size from 1 up.
void writeLargeCache(const std::filesystem::path& file, const std::string& device, const char* aux) {
  std::ofstream out(file);
  out << R"({"format":"reprotune-tunecache","version":1})" << '\n';
  for (int n = 1; n <= loadedEntries; ++n) {
    out << fmt::format(R"({{"name":"saxpy","volume":"{}","aux":"{}","device":"{}","types":"f32",)"
                       R"("determinism":"exact","numerics":"orderDependent","block":[256,1,1],"grid":[{},1,1],)"
                       R"("shared_bytes":0,"knobs":{{}}}})"
                       "\n",
                       n, aux, device, (n + 255) / 256);
  }
}

template <bool WithAux>
void measureHits(Report& report) {
  const char* kind = WithAux ? "hit on four parts" : "hit on name and size";
  const auto file = std::filesystem::temp_directory_path() / fmt::format("reprotune-bench-{}.jsonl", getpid());
  const std::shared_ptr<Backend> backend = makeBackend();
  writeLargeCache(file, backend->device().model, WithAux ? "periodic,order=4" : "");
  Tuner tuner({.resourcePath = "",
               .baseCache = file,
               .enableTuning = true,
               .onMiss = OnMiss::error,
               .determinism = Determinism::exact,
               .customBackend = backend});
  std::filesystem::remove(file);
  for (int n = 1; n <= loadedEntries; ++n) launchEmpty<WithAux>(tuner, n);
  report.add({.name = fmt::format("{}, one key", kind),
              .value = nanosecondsForHit<WithAux>(tuner, 1),
              .unit = "ns",
              .target = hitTarget});

  const unsigned count = std::clamp(hostThreads(), 2U, 4U);
  std::vector<double> ofThread(count);
  std::barrier together(count);
  std::vector<std::thread> workers;
  workers.reserve(count);
  for (double& result : ofThread) {
    workers.emplace_back([&] {
      together.arrive_and_wait();
      result = nanosecondsForHit<WithAux>(tuner, hotKeys);
    });
  }
  for (std::thread& worker : workers) worker.join();
  report.add({.name = fmt::format("{}, {} of {} keys, slowest of {} threads", kind, hotKeys, loadedEntries, count),
              .value = *std::max_element(ofThread.begin(), ofThread.end()),
              .unit = "ns",
              .target = hitTarget});
}

}  // namespace

Run defineHit(CLI::App& /*command*/) {
  return [](Report& report) {
    measureHits<false>(report);
    measureHits<true>(report);
  };
}

}  // namespace reprotune::bench
