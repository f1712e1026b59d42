#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reprotune::lattice {

/// A value as a file states it, in a line of a header or an XML element. Conversions throw `Error` if it does not fit.
struct Stated {
  std::string place;  ///< The file, and the line or the record.
  std::string name;
  std::string text;  ///< Trimmed.

  /// Ignores case.
  bool is(std::string_view word) const;
  std::uint64_t whole(std::uint64_t least, std::uint64_t most) const;
  /// With or without 0x.
  std::uint32_t hexWord() const;
  /// A finite number, in C's or Fortran's spelling.
  double real() const;

  /// Reads `<place>: <name> is "<text>", but <objection>`.
  [[noreturn]] void refuse(std::string_view objection) const;
};

/// The start of a file's text, in quotes and harmless on a terminal.
std::string quotedStart(std::string_view text);

}  // namespace reprotune::lattice
