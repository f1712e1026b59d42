#pragma once

#include <cstdint>
#include <istream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace reprotune::solve {

/// A fault in an input file. The message reads "file:line: cause".
class InputError : public std::runtime_error {
 public:
  InputError(std::string_view file, std::int64_t line, std::string_view cause);
};

/// Cuts Matrix Market text into lines, words and numbers. It reads once and never seeks, so pipes work.
class Scanner {
 public:
  static constexpr std::size_t maxLineBytes = 1 << 20;

  Scanner(std::istream& in, std::string file);

  /// Moves to the next line, which may end in LF, CRLF or CR. Returns false at the end of the input.
  bool nextLine();
  /// Moves to the next line that is neither blank nor a comment, and splits it.
  bool nextRecord();
  /// Finds the words of this line that start at `from` or later, up to a comment.
  void split(std::size_t from);

  std::string_view text() const { return text_; }
  const std::vector<std::string_view>& words() const { return words_; }
  std::int64_t line() const { return line_; }
  const std::string& file() const { return file_; }

  /// Fails unless the line has `count` words. `form` says what they are.
  void expectWords(std::size_t count, std::string_view form) const;
  /// A finite number, in C's or Fortran's spelling.
  double real(std::size_t word);
  /// A whole number within [least, most]. `what` names it in errors.
  std::int64_t whole(std::size_t word, std::int64_t least, std::int64_t most, std::string_view what);

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::streambuf& in_;
  std::string file_;
  std::int64_t line_ = 0;
  std::string text_;
  std::vector<std::string_view> words_;
  std::string number_;
};

/// The start of a user's text, quoted for a message, with bytes other than printable ASCII as escapes.
std::string excerpt(std::string_view text);

}  // namespace reprotune::solve
