#include "tunecache/runs/guilty_set.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include <gmock/gmock.h>

namespace reprotune::tools {
namespace {

using Entries = std::vector<std::size_t>;
using Model = std::function<std::string(const Mixture&)>;
using testing::ElementsAre;

struct Searched {
  Entries guilty;
  std::size_t runs;  ///< With the two runs on each cache that come before the search.
};

Searched bisectModel(std::size_t entries, std::size_t suspects, const Model& model, bool thorough = false) {
  const auto answer = [&](const Mixture& mixture) { return Answer{model(mixture), model(mixture) == "crash"}; };
  std::set<Mixture> tried{Mixture(entries, false), Mixture(entries, true)};
  const auto run = [&](const Mixture& mixture) {
    EXPECT_TRUE(tried.insert(mixture).second) << "a mixture was run twice";
    return answer(mixture);
  };
  const Entries guilty = findGuiltySet(
      {entries, suspects, answer(Mixture(entries, false)), answer(Mixture(entries, true)), thorough, run});
  return {guilty, tried.size() + 2};
}

/// Like a digest: each combination of these entries gives a value of its own.
Model eachOf(const Entries& guilty) {
  return [guilty](const Mixture& mixture) {
    std::string value;
    for (const std::size_t entry : guilty) value += mixture[entry] ? '1' : '0';
    return value;
  };
}

Entries drawEntries(std::size_t count, std::size_t of, std::mt19937& random) {
  Entries all(of);
  std::iota(all.begin(), all.end(), 0);
  Entries drawn;
  std::sample(all.begin(), all.end(), std::back_inserter(drawn), count, random);
  return drawn;
}

bool explainsModel(const Model& model, Mixture set) {
  const bool suffices = model(set) == model(Mixture(set.size(), true));
  set.flip();
  return suffices && model(set) == model(Mixture(set.size(), false));
}

TEST(GuiltySet, SevenLikelyEntriesOf44TakeTwelveRuns) {
  const Entries guilty{0, 1, 2, 3, 4, 5, 6};
  const Searched found = bisectModel(44, 7, eachOf(guilty));
  EXPECT_EQ(found.guilty, guilty);
  EXPECT_EQ(found.runs, 12U);
}

TEST(GuiltySet, AnySevenOf44TakeAtMost35RunsWhateverTheHint) {
  std::mt19937 random(1);
  for (std::size_t suspects = 0; suspects <= 44; ++suspects) {
    // Entries that are spread evenly share the fewest runs.
    std::vector<Entries> sets{{2, 8, 14, 20, 26, 32, 43}, {4, 10, 15, 21, 26, 32, 37}};
    for (int draw = 0; draw < 3; ++draw) sets.push_back(drawEntries(7, 44, random));
    for (const Entries& guilty : sets) {
      const Searched found = bisectModel(44, suspects, eachOf(guilty));
      EXPECT_EQ(found.guilty, guilty);
      EXPECT_LE(found.runs, 35U);
    }
  }
}

TEST(GuiltySet, OneOf400TakesAtMost16RunsWhateverItsClass) {
  for (const std::size_t suspects : {0, 1, 7, 200, 399}) {
    for (std::size_t entry = 0; entry < 400; entry += 19) {
      const Searched found = bisectModel(400, suspects, eachOf({entry}));
      EXPECT_THAT(found.guilty, ElementsAre(entry));
      EXPECT_LE(found.runs, 16U);
    }
  }
}

TEST(GuiltySet, EqualAnswersNeedNoSearch) {
  const Searched found = bisectModel(9, 3, eachOf({}));
  EXPECT_THAT(found.guilty, ElementsAre());
  EXPECT_EQ(found.runs, 4U);
}

TEST(GuiltySet, RandomGroupsThatActAloneTogetherOrEitherAreFoundExactly) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const std::size_t entries = 1 + random() % 40;
    const Entries guilty = drawEntries(1 + random() % 8, entries, random);
    std::vector<Entries> groups(1 + random() % guilty.size());
    for (const std::size_t entry : guilty) groups[random() % groups.size()].push_back(entry);
    const auto needsAll = random();
    const Model model = [&](const Mixture& mixture) {
      std::string value;
      for (std::size_t group = 0; group < groups.size(); ++group) {
        const std::string bits = eachOf(groups[group])(mixture);
        value += bits.find((needsAll >> group & 1U) != 0 ? '0' : '1') == std::string::npos ? 'a' : 'b';
      }
      return value;
    };
    EXPECT_EQ(bisectModel(entries, random() % entries, model).guilty, guilty) << "round " << round;
  }
}

TEST(GuiltySet, EntriesThatCancelAreLeftOut) {
  const Model iterations = [](const Mixture& bad) { return std::to_string(100 + bad[3] + 5 * bad[11] - bad[17]); };
  EXPECT_THAT(bisectModel(20, 0, iterations).guilty, ElementsAre(11));
}

TEST(GuiltySet, EntriesThatOnlyCrashWhenMixedAreLeftOut) {
  const Entries guilty{5, 6, 7, 8, 9};
  const Model model = [&](const Mixture& bad) { return bad[2] != bad[15] ? "crash" : eachOf(guilty)(bad); };
  EXPECT_EQ(bisectModel(20, 0, model).guilty, guilty);
}

TEST(GuiltySet, AnEntryHiddenByACrashIsFoundToo) {
  const Model model = [](const Mixture& bad) { return bad[2] ? "crash" : eachOf({15})(bad); };
  EXPECT_THAT(bisectModel(20, 0, model).guilty, ElementsAre(2, 15));
}

TEST(GuiltySet, ForAnyFunctionTheThoroughSetExplainsAllAndHasNoEntryToSpare) {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    constexpr std::size_t entries = 7;
    std::vector<std::string> table(1U << entries);
    for (std::string& value : table) value = std::to_string(random() % (2 + round % 4));
    const Model model = [&](const Mixture& bad) {
      return table[std::stoul(eachOf({0, 1, 2, 3, 4, 5, 6})(bad), nullptr, 2)];
    };
    const Entries guilty = bisectModel(entries, random() % entries, model, true).guilty;
    Mixture set(entries);
    for (const std::size_t entry : guilty) set[entry] = true;
    EXPECT_TRUE(explainsModel(model, set)) << "round " << round;
    for (const std::size_t entry : guilty) {
      Mixture smaller = set;
      smaller[entry] = false;
      EXPECT_FALSE(explainsModel(model, smaller)) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace reprotune::tools
