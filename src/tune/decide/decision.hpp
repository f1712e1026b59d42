#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include <reprotune/tune/launch.hpp>

#include "tune/cache/entry.hpp"
#include "tune/decide/outdated.hpp"
#include "tune/trial/trials.hpp"

namespace reprotune::detail {

/// What this run has tried with one entry.
struct Progress {
  int looks = 0;             ///< Launches that were looked at for evidence, in vain.
  bool ripe = false;         ///< One was informative, but could not be undone, so later looks use the hooks.
  bool gaveUp = false;       ///< A weak entry is not tried again in this run.
  int alarms = 0;            ///< Probes in which the watch has found something.
  bool unprobeable = false;  ///< For that reason, this run makes no more trials.
  bool undecided = false;    ///< The last probe could not judge the winner, and so kept the default's result.
  bool probed = false;
  int rejections = 0;
  Outdated outdated = Outdated::no;
  double racedSeconds = 0;  ///< The most that a probe has found in a race. See `ProbeRequest::usualSeconds`.
  Experience experience;
};

/// An entry that this rank uses for a key. It lives as long as the tuner.
class Decision {
 public:
  Decision(Entry decided, Source how, std::int64_t rankAmongOthers, bool bitsDependOnIt, bool takesAnyBlock)
      : entry(std::move(decided)),
        source(how),
        generation(rankAmongOthers),
        changesBits(bitsDependOnIt),
        anyBlock(takesAnyBlock) {}

  /// What the launches after the first report.
  Source repeatSource() const { return source == Source::defaults ? source : Source::cached; }

  Progress progress() const {
    const std::lock_guard lock(mutex_);
    return progress_;
  }
  void update(FunctionRef<void(Progress&)> change) const {
    const std::lock_guard lock(mutex_);
    change(progress_);
  }

  const Entry entry;
  const Source source;
  const std::int64_t generation;  ///< The entry's own, or -1 if that is another key's.
  const bool changesBits;
  const bool
      anyBlock;  ///< For `DeviceSpace::fit`: the block was not the tuner's offer, but an older release's or a user's.
  /// A later decision has taken its place.
  mutable std::atomic<bool> superseded = false;

 private:
  mutable std::mutex mutex_;
  mutable Progress progress_;
};

}  // namespace reprotune::detail
