#include "tunecache/files/row_filter.hpp"

#include <algorithm>
#include <unordered_map>

#include <CLI/CLI.hpp>

#include "tunecache/kernel_name.hpp"
#include "tunecache/runs/output_pattern.hpp"

namespace reprotune::tools {
namespace {

void keepMatching(std::vector<const Row*>& rows, OutputPattern::Matcher matcher) {
  std::unordered_map<std::string_view, bool> verdicts;
  const auto matches = [&](const std::string& text) {
    const auto [verdict, isNew] = verdicts.try_emplace(text);
    if (isNew) verdict->second = !text.empty() && matcher(text);
    return verdict->second;
  };
  std::erase_if(rows, [&](const Row* row) {
    const detail::EntryKey& key = row->entry.key;
    return !(matches(key.name) || matches(demangled(key.name)) || matches(key.volume) || matches(key.aux) ||
             matches(key.device) || matches(key.types));
  });
}

}  // namespace

void RowFilter::addOptionsTo(CLI::App& command) {
  // An unset shell variable would otherwise choose every row.
  const auto notEmpty = [](const std::string& text) { return text.empty() ? "the pattern is empty" : ""; };
  command
      .add_option("--match", pattern_,
                  "A regular expression, found in the name (mangled or not), volume, aux, device or types")
      ->type_name("PATTERN")
      ->check(notEmpty);
  command.add_option("--class", classes_, "Our numerics, or the class guessed for QUDA's kernels; several with commas")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember({"invariant", "orderDependent", "racy", "reduction", "Dslash", "BLAS", "copy", "other"},
                                CLI::ignore_case));
  command.add_flag("--pinned", pinned_, "Only defaults that were saved without tuning");
}

std::vector<const Row*> RowFilter::select(const CacheFile& cache) const {
  std::vector<const Row*> rows = cache.allRows();
  std::erase_if(rows, [&](const Row* row) {
    if (pinned_ && !row->entry.pinned) return true;
    return !classes_.empty() && std::count(classes_.begin(), classes_.end(), row->className()) == 0;
  });
  if (pattern_)
    OutputPattern(*pattern_).withMatcher([&](OutputPattern::Matcher matcher) { keepMatching(rows, matcher); });
  return rows;
}

}  // namespace reprotune::tools
