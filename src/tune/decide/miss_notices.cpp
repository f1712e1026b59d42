// What a miss tells the user about its entry.

#include <string>

#include <fmt/format.h>

#include "tune/base/text.hpp"
#include "tune/decide/miss.hpp"

namespace reprotune::detail {

void Miss::explainEntry() {
  if (!team_.leads() || !situation_.commits) return;
  if (outdated_ != Outdated::no) explainOutdated();
  if (call_->proved || (entry().evidence == evidence::only && outdated_ == Outdated::no)) return;
  const EntryKey& key = call_->key();
  if ((entry().evidence == evidence::noBuffers || entry().evidence == evidence::only) &&
      !call_->declared().allowTrials()) {
    services_.log.warnOnce(
        "no buffers " + key.name,
        fmt::format(
            "{} keeps its default: it declares no buffers and no hooks, so no trial could be undone; "
            "declare what it writes, or state its `numerics` and set `idempotent` if repeating its writes is harmless",
            describe(key)));
  }
  if (fixesBits(call_->standard) && entry().numerics == Numerics::orderDependent && !situation_.isDefault && chosen_) {
    services_.log.noteOnce(
        "keeps its bits " + key.name,
        fmt::format("the entry of {} is orderDependent, so it keeps its own bits, and is checked within the "
                    "tolerance; remove it from the cache to get the default's bits",
                    describe(key)));
  }
}

/// Where tuning again could change bits. Other cores concern all keys alike, so they get one line in all.
void Miss::explainOutdated() {
  if (isOpen(entry(), situation_) || fixesBits(standardFor(entry(), call_->standard)) || !situation_.allowsTrials ||
      situation_.fit != Situation::Fit::fits || (call_->proved && outdated_ != Outdated::cores)) {
    return;
  }
  const std::string why =
      outdated_ == Outdated::space     ? "was chosen among other candidates than its space has now"
      : outdated_ == Outdated::starved ? "was chosen under a budget that left time for a single rival"
      : outdated_ == Outdated::slower
          ? "was chosen on a lighter call, and is slower than the default on this one"
          : fmt::format("was tuned on {} cores, and there are {} here", entry().cores, coresOf(services_.device));
  services_.log.noteOnce(
      outdated_ == Outdated::cores ? "other cores" : "outdated " + call_->key().name,
      fmt::format("the entry of {} {}; it stays, since tuning again could change the bits of results. "
                  "`tunecache remove` takes it out",
                  describe(call_->key()), why));
}

void Miss::warnOfAlarm(const std::string& alarm) {
  const std::string key = describe(call_->key());
  pause_->passOn(fmt::format("the nested launch {} changes memory that it does not declare", key));
  if (team_.leads()) {
    services_.log.warnOnce("undeclared " + call_->key().name, fmt::format("{} gets no trials, since {}", key, alarm));
  }
}

void Miss::warnOfPassingRefusal(const std::string& cause) {
  if (!team_.leads()) return;
  const std::string key = describe(call_->key());
  const bool changesBits = !fixesBits(standardFor(entry(), call_->standard));
  services_.log.warnOnce(
      "refused " + key,
      fmt::format("{} cannot run with {} just now: {}; its default runs instead{}. The entry stays, until "
                  "`tunecache remove` takes it out",
                  key, toString(*chosen_), cause, changesBits ? ", with other bits" : ""));
}

}  // namespace reprotune::detail
