#include "tune/agree/waiting.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include <fmt/core.h>

namespace reprotune::detail {

double monotonicSeconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Backoff::sleep() {
  std::this_thread::sleep_for(std::chrono::duration<double>(pause_));
  pause_ = std::min(1.25 * pause_, longest_);
}

Watchdog::Watchdog(Log& log, double seconds, std::string text)
    : thread_([&log, seconds, line = std::move(text)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                               [] { return false; });
        try {
          if (!stop.stop_requested()) log.note(0, line);
        } catch (...) {
          // The user's sink threw, on a thread with no caller to tell.
        }
      }) {}

std::string longWaitText(const EntryKey& key, int rank, double seconds) {
  return fmt::format("still waiting for rank {} to decide {}, after {:.1f} s", rank, describe(key), seconds);
}

std::string lapseText(const EntryKey& key, int rank, double lease) {
  return fmt::format(
      "rank {} has not decided {} within its lease of {:g} s (REPROTUNE_LEASE_S), so this rank takes over", rank,
      describe(key), lease);
}

}  // namespace reprotune::detail
