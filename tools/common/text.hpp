#pragma once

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

}  // namespace reprotune::tools
