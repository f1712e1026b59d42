#include <cstdint>

#include "cache_round_trip.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reprotune::tools::checkRoundTrip({reinterpret_cast<const char*>(data), size}, "a.jsonl");
  return 0;
}
