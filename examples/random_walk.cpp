// Tunes a host kernel whose state is more than a buffer: hooks save and restore its random generator.

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

#include <reprotune/tuner.hpp>

#include "example.hpp"

namespace {

/// Moves each walker by one step. Steps are drawn a batch at a time, and the batch size is tuned.
class Walk final : public reprotune::Tunable {
 public:
  explicit Walk(std::size_t walkers) : positions_(walkers) {}

  reprotune::TuneKey tuneKey() const override { return {"walk", positions_.size(), {"mt19937", {"dimensions", 1}}}; }
  reprotune::TuneSpace tuneSpace() const override { return reprotune::TuneSpace().knob("batch", {64, 1, 8, 512}); }
  reprotune::Numerics numerics() const override { return reprotune::Numerics::invariant; }

  void buffers(reprotune::Buffers& declare) const override { declare.updates(range_); }
  void preTune() override { saved_ = generator_; }
  void postTune() override { generator_ = saved_; }

  void apply(const reprotune::TuneParam& p) override { step(p.knob("batch")); }

  void step(std::size_t batch) {
    std::vector<int> steps(batch);
    for (std::size_t first = 0; first < positions_.size(); first += batch) {
      const std::size_t count = std::min(batch, positions_.size() - first);
      for (std::size_t k = 0; k < count; ++k) steps[k] = generator_() % 2 == 0 ? 1 : -1;
      for (std::size_t k = 0; k < count; ++k) positions_[first + k] += steps[k];
    }
  }

  const std::vector<int>& positions() const { return positions_; }

 private:
  std::vector<int> positions_;
  reprotune::Buffer range_{positions_.data(), positions_.size()};
  std::mt19937 generator_, saved_;
};

}  // namespace

int main() {
  return example::run([] {
    reprotune::Tuner tuner({.backend = reprotune::BackendKind::host});
    Walk tuned(10'007), plain(10'007);
    for (int step = 0; step < 3; ++step) {
      const reprotune::LaunchResult result = tuner.launch(tuned);
      plain.step(1);
      std::printf("step %d: batch %d (%s)\n", step, static_cast<int>(result.param.knob("batch")),
                  toString(result.source).data());
    }
    example::expect(tuned.positions() == plain.positions(), "tuning drew no numbers from the walk's generator");
  });
}
