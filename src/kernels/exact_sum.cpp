#include <reprotune/exact_sum.hpp>

namespace reprotune {

void ExactSum::merge(const ExactSum& other) {
  for (int w = 0; w < wordCount; ++w) words_[w] += other.words_[w];
  normalize();
}

void allReduce(const Communicator& ranks, std::span<ExactSum> sums) {
  static_assert(sizeof(ExactSum) == ExactSum::wordCount * sizeof(std::int64_t));
  for (ExactSum& sum : sums) sum.normalize();
  ranks.allReduceSum({reinterpret_cast<std::int64_t*>(sums.data()), sums.size() * ExactSum::wordCount});
  for (ExactSum& sum : sums) sum.normalize();
}

}  // namespace reprotune
