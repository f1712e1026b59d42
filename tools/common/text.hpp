#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

/// The programs read and quote users' text as the library does.
namespace reprotune::tools {

/// Ignores the case of ASCII letters.
bool equalsIgnoringCase(std::string_view a, std::string_view b);
/// Without leading and trailing white space.
std::string_view trimmed(std::string_view text);
/// On one line, and harmless on a terminal.
std::string printable(std::string_view text);

/// `std::from_chars` on all of the text.
template <class Number, class... Base>
std::optional<Number> toNumber(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace reprotune::tools
