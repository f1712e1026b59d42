#include "lattice/files/stated.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include <reprotune/error.hpp>

#include "common/text.hpp"

namespace reprotune::lattice {
namespace {

template <class Number, class... Base>
bool parseAll(std::string_view text, Number& number, Base... base) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc() && stop == text.data() + text.size();
}

}  // namespace

bool Stated::is(std::string_view word) const { return tools::equalsIgnoringCase(text, word); }

std::uint64_t Stated::whole(std::uint64_t least, std::uint64_t most) const {
  std::uint64_t number = 0;
  if (!parseAll(text, number) || number < least || number > most) {
    refuse(fmt::format("it must be a whole number from {} to {}", least, most));
  }
  return number;
}

std::uint32_t Stated::hexWord() const {
  const std::size_t prefix = text.starts_with("0x") || text.starts_with("0X") ? 2 : 0;
  std::uint32_t word = 0;
  if (!parseAll(text.substr(prefix), word, 16)) refuse("a checksum is a hexadecimal number of 32 bits");
  return word;
}

double Stated::real() const {
  std::string spelling = text;
  std::replace_if(
      spelling.begin(), spelling.end(), [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
  double number = 0;
  if (!parseAll(spelling, number) || !std::isfinite(number)) refuse("it must be a finite number, such as 0.59");
  return number;
}

void Stated::refuse(std::string_view objection) const {
  throw Error(fmt::format("{}: {} is {}, but {}", place, name, quotedStart(text), objection));
}

std::string quotedStart(std::string_view text) {
  constexpr std::size_t most = 60;
  return fmt::format("\"{}{}\"", tools::printable(text.substr(0, most)), text.size() > most ? "..." : "");
}

}  // namespace reprotune::lattice
