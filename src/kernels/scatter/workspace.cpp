#include <reprotune/scatter.hpp>

#include <algorithm>

#include <fmt/core.h>

namespace reprotune {

ScatterWorkspace::ScatterWorkspace(Queue& queue) : queue_(&queue), verdict_(queue.backend(), detail::verdictWords) {
  queue.backend().fill({verdict_.data(), verdict_.size()}, 0, queue.stream());
}

void ScatterWorkspace::check() {
  const std::uint64_t verdict = verdict_.download(queue_->stream())[detail::sinceLastCheck];
  if (verdict == 0) return;
  queue_->backend().fill({verdict_.data(), verdict_.size()}, 0, queue_->stream());
  throw Error(
      fmt::format("scatter-add: index[{}] is negative or not less than the number of slots, so that call added "
                  "nothing; correct the index, or give more slots",
                  ~verdict));
}

std::uint64_t* ScatterWorkspace::reserve(std::size_t words) {
  if (blocks_.empty() || blocks_.back().size() < words) {
    // Doubling keeps all the outgrown blocks together smaller than the one in use.
    blocks_.emplace_back(queue_->backend(), blocks_.empty() ? words : std::max(words, 2 * blocks_.back().size()));
  }
  return blocks_.back().data();
}

}  // namespace reprotune
