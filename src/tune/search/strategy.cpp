#include "tune/search/strategy.hpp"

#include <set>

#include "tune/search/surrogate.hpp"

namespace reprotune::detail {
namespace {

class ExhaustiveStrategy final : public Strategy {
 public:
  explicit ExhaustiveStrategy(const SearchSpace& space) : space_(space), cursor_(space.origin()) {
    if (!space.allows(*cursor_)) cursor_ = space.after(*cursor_);
  }

  std::vector<Point> next(std::size_t count) override {
    while (cursor_ && reported_.contains(*cursor_)) cursor_ = space_.after(*cursor_);
    std::vector<Point> points;
    for (auto point = cursor_; point && points.size() < count; point = space_.after(*point)) {
      if (!reported_.contains(*point)) points.push_back(*point);
    }
    return points;
  }
  void report(const Point& point, std::optional<double> /*cost*/) override { reported_.insert(point); }
  bool converged() const override { return false; }

 private:
  const SearchSpace& space_;
  std::optional<Point> cursor_;
  std::set<Point> reported_;
};

}  // namespace

std::unique_ptr<Strategy> makeStrategy(Search kind, const SearchSpace& space, std::uint64_t seed) {
  if (kind == Search::automatic) return makeSurrogateStrategy(space, seed);
  return std::make_unique<ExhaustiveStrategy>(space);
}

}  // namespace reprotune::detail
