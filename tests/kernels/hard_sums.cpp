#include "kernels/hard_sums.hpp"

#include <algorithm>
#include <cfloat>
#include <cstdlib>

#include <nlohmann/json.hpp>

#include "kernels/fixture.hpp"

namespace reprotune::test {
namespace {

std::vector<HardSum> withVariants(const std::vector<HardSum>& cases) {
  std::mt19937_64 generator(1);
  std::vector<HardSum> all;
  for (HardSum each : cases) {
    for (const char* variant : {"", " permuted", " negated", " permuted again"}) {
      each.name += variant;
      if (std::string_view(variant) == " negated") {
        for (double& term : each.terms) term = -term;
        const auto isMinusZero = [](double term) { return term == 0 && std::signbit(term); };
        const bool allMinusZero = !each.terms.empty() && std::ranges::all_of(each.terms, isMinusZero);
        each.total = each.total != 0 || allMinusZero ? -each.total : 0.0;
      } else if (*variant != '\0') {
        std::shuffle(each.terms.begin(), each.terms.end(), generator);
      }
      all.push_back(each);
    }
  }
  return all;
}

}  // namespace

std::vector<HardSum> constructedSums() {
  return withVariants({
      {"large", false, {0x1p1000, 0x1p1000}, 0x1p1001},
      {"cancellation", false, {1e100, 1, -1e100}, 1},
      {"no partial overflow", false, {DBL_MAX, DBL_MAX, -DBL_MAX}, DBL_MAX},
      {"overflow", false, {DBL_MAX, 0x1p970}, INFINITY},
      {"infinity", false, {1, INFINITY}, INFINITY},
      {"both infinities", false, {INFINITY, -INFINITY}, NAN},
      {"not a number", true, {1, NAN}, NAN},
      {"tie to even", false, {1, 0x1p-53}, 1},
      {"just past a tie", false, {1, 0x1p-53, DBL_TRUE_MIN}, 1 + 0x1p-52},
      {"minus zeros", false, std::vector(700, -0.0), -0.0},
      {"minus zeros in float", true, std::vector(700, -0.0), -0.0},
      {"huge terms that cancel", false, {0x1p1000, -0x1p1000, -0.0}, 0.0},
      {"subnormals", false, std::vector(600, DBL_TRUE_MIN), 600 * DBL_TRUE_MIN},
      {"float subnormals", true, std::vector(600, 0x1p-149), 600 * 0x1p-149},
      {"float rounded once", true, {1, 0x1p-24, 0x1p-100}, 1 + 0x1p-23},
      {"nothing", false, {}, 0.0},
  });
}

std::vector<HardSum> publishedSums() {
  const auto file = sharedData("sums.json");
  if (!file) return {};
  const auto number = [](const std::string& text) { return std::strtod(text.c_str(), nullptr); };
  const auto document = nlohmann::json::parse(readFile(*file));
  std::vector<HardSum> cases;
  for (const auto& each : document.at("cases")) {
    cases.push_back({each.at("name"), each.at("type") == "f32", {}, number(each.at("sum"))});
    for (const auto& input : each.at("inputs")) cases.back().terms.push_back(number(input));
  }
  return withVariants(cases);
}

std::vector<double> troublesomeTerms(std::uint64_t seed, bool asFloats) {
  std::mt19937_64 generator(seed);
  const int bottom = asFloats ? -152 : -1077, range = asFloats ? 279 : 2101;
  const int spreads[] = {1, 8, 25, 26, 27, 33, 44, 45, 46, 47, 60, 73, 74, 120, 200, range};
  const int binades = spreads[seed % std::size(spreads)];
  const int places[] = {0, range - binades, static_cast<int>(generator() % (range - binades + 1))};
  std::vector<double> terms =
      randomValues<double>(1 + generator() % 3000, seed, bottom + places[generator() % 3], binades);

  const unsigned kind = generator() % 4;
  for (double& term : terms) {
    if (kind == 0) term = std::abs(term);
    if (kind == 1 && generator() % 2 == 0) term = generator() % 2 == 0 ? 0.0 : -0.0;
    if (asFloats) term = static_cast<float>(term);
  }
  if (kind == 2) {
    // All but the smallest few cancel, so that the lowest bits of every partial sum matter.
    std::ranges::sort(terms, {}, [](double term) { return std::abs(term); });
    for (std::size_t i = terms.size(); i-- > 3;) terms.push_back(-terms[i]);
    std::shuffle(terms.begin(), terms.end(), generator);
  }
  return terms;
}

}  // namespace reprotune::test
