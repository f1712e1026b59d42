#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace reprotune::detail {

/// Steps through one line of JSON. The JSON library's lexer alone takes most of the second that 100,000 entries may
/// take to load, so this reads plain tokens in place and hands the library only the others. Faults throw `Error`.
class JsonCursor {
 public:
  /// `std::monostate` stands for an array or an object, which is left unread. A text lasts until the next call.
  using Scalar =
      std::variant<std::monostate, std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string_view>;

  explicit JsonCursor(std::string_view text) : text_(text) {}

  std::size_t position() const { return at_; }

  /// Steps over this punctuation mark if it comes next.
  bool accept(char mark) {
    const bool found = peek() == mark;
    at_ += found ? 1 : 0;
    return found;
  }

  Scalar scalar();
  /// Any value, as compact JSON. `depth` is the number of arrays and objects around it.
  std::string compactValue(int depth);

  /// After the opening brace: calls `onMember` with each name, and it reads the value.
  template <class OnMember>
  void members(const OnMember& onMember) {
    if (accept('}')) return;
    do {
      const std::string_view name = string();
      expect(':');
      onMember(name);
    } while (accept(','));
    expect('}');
  }

 private:
  char peek() {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t' || text_[at_] == '\r')) ++at_;
    if (at_ == text_.size()) fail();
    return text_[at_];
  }

  void expect(char mark) {
    if (!accept(mark)) fail();
  }

  [[noreturn]] void fail() const;
  std::string_view string();
  Scalar number();
  void skipValue(int depth);

  std::string_view text_;
  std::size_t at_ = 0;
  std::string decoded_;
};

}  // namespace reprotune::detail
