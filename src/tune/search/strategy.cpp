#include "tune/search/strategy.hpp"

#include <set>

namespace reprotune::detail {
namespace {

class ExhaustiveStrategy final : public Strategy {
 public:
  explicit ExhaustiveStrategy(const SearchSpace& space) : space_(space), cursor_(space.origin()) {
    if (!space.allows(*cursor_)) cursor_ = space.after(*cursor_);
  }

  std::optional<Point> next() override {
    while (cursor_ && reported_.contains(*cursor_)) cursor_ = space_.after(*cursor_);
    return cursor_;
  }
  void report(const Point& point, std::optional<double> /*cost*/) override { reported_.insert(point); }
  bool converged() const override { return false; }

 private:
  const SearchSpace& space_;
  std::optional<Point> cursor_;
  std::set<Point> reported_;
};

}  // namespace

std::unique_ptr<Strategy> makeStrategy(Search /*kind*/, const SearchSpace& space, std::uint64_t /*seed*/) {
  return std::make_unique<ExhaustiveStrategy>(space);
}

}  // namespace reprotune::detail
