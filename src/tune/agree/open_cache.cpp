#include <utility>

#include <fmt/core.h>

#include "tune/agree/exchange.hpp"
#include "tune/agree/transports.hpp"

namespace reprotune::detail {
namespace {

struct LoadedCache {
  std::unique_ptr<Store> store;
  Catalog catalog;
};

LoadedCache loadCaches(const Settings& settings, Log& log) {
  const Store::Access access = settings.commits() ? Store::Access::readWrite : Store::Access::readOnly;
  const Catalog base =
      settings.enableTuning && !settings.baseCache.empty() ? loadCatalog(settings.baseCache, log) : Catalog();
  auto store = std::make_unique<Store>(settings.enableTuning ? settings.resourcePath : "", access, log);
  Catalog catalog = store->catalog();
  catalog.layOver(base);
  return {std::move(store), std::move(catalog)};
}

/// Under a service thread only the coordinator locks, so the ranks agree regardless, but other jobs may not be kept
/// out. One rank is enough to tell, and the one halfway round is the likeliest to be on another node.
void warnOfFalseLocks(const Settings& settings, const Job& job) {
  if (settings.resourcePath.empty()) return;
  const bool tests = job.ranks.rank() == (job.rules.coordinator + job.rules.ranks / 2) % job.rules.ranks;
  JobDirectory directory(settings.resourcePath, job.ranks, job.rules.coordinator, tests);
  directory.remove();
  if (job.store && directory.verdict() == JobDirectory::Verdict::locksExcludeNobody) {
    job.log.warn(
        fmt::format("{}. This job's ranks still agree, but do not run other jobs on that cache at the same time",
                    directory.reason()));
  }
}

std::unique_ptr<Agreement> chooseTransport(const Settings& settings, Job job) {
  const bool speaks = job.store != nullptr;
  if (countRanks(job.ranks, !job.ranks.allowsThreads()) == 0) {
    warnOfFalseLocks(settings, job);
    if (speaks) job.log.note(1, fmt::format("transport: service, by a thread on rank {}", job.rules.coordinator));
    return makeServiceAgreement(std::move(job));
  }

  std::string reason = "the cache is in memory";
  if (!settings.resourcePath.empty()) {
    JobDirectory directory(settings.resourcePath, job.ranks, job.rules.coordinator, true);
    if (directory.verdict() == JobDirectory::Verdict::shared) {
      if (speaks) job.log.note(1, "transport: directory, since MPI runs without MPI_THREAD_MULTIPLE");
      return makeDirectoryAgreement(std::move(job), std::move(directory));
    }
    directory.remove();
    reason = directory.reason();
  }
  if (speaks) {
    job.log.warn(fmt::format(
        "transport: isolated, since MPI runs without MPI_THREAD_MULTIPLE and {}. New keys that can change bits keep "
        "their defaults, and nothing is saved before finalize(). To tune them, ask MPI_Init_thread for "
        "MPI_THREAD_MULTIPLE, or set REPROTUNE_RESOURCE_PATH to a directory that all ranks share",
        reason));
  }
  return makeIsolatedAgreement(std::move(job));
}

/// For ranks that never claim or propose.
class NoAgreement final : public Agreement {
 public:
  Transport transport() const override { return Transport::isolated; }
  std::optional<Entry> claim(const EntryKey& key, std::int64_t /*generation*/) override { refuse(key); }
  Entry propose(const Entry& entry) override { refuse(entry.key); }
  void abandon(const EntryKey& /*key*/) noexcept override {}
  void finalize() override {}

 private:
  [[noreturn]] static void refuse(const EntryKey& key) {
    throw Error(fmt::format("cannot decide {}: this tuner's settings forbid commits", describe(key)));
  }
};

}  // namespace

OpenedCache openCache(const Settings& settings, const Communicator* ranks, Log& log) {
  LoadedCache cache;
  if (ranks == nullptr || ranks->size() == 1) {
    cache = loadCaches(settings, log);
    return {std::move(cache.catalog), makeSingleAgreement(std::move(cache.store))};
  }

  const std::string text = shareFrom(*ranks, settings.tuningRank, [&] {
    cache = loadCaches(settings, log);
    return formatCatalog(cache.catalog);
  });
  if (!cache.store) cache.catalog = parseCatalog(text);
  if (!settings.commits()) return {std::move(cache.catalog), std::make_unique<NoAgreement>()};

  const Rules rules{.ranks = ranks->size(), .coordinator = settings.tuningRank, .lease = settings.leaseSeconds};
  return {std::move(cache.catalog), chooseTransport(settings, {*ranks, rules, std::move(cache.store), log})};
}

}  // namespace reprotune::detail
