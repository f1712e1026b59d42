#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <reprotune/error.hpp>

namespace reprotune {

/// A size rounded up, so that nearby sizes share one key. See `bucket`.
struct Bucket {
  std::uint64_t limit;
};

/// Rounds up to a power of two, for codes whose sizes keep changing. The key then reads "<=4096".
constexpr Bucket bucket(std::uint64_t size) { return {std::bit_ceil(size)}; }

/// A word, a number, or a named number such as `{"order", 4}`, which reads "order=4". Text is a view.
class KeyPart {
 public:
  enum class Kind : std::uint8_t { text, number, namedNumber, bucket };

  constexpr KeyPart() = default;
  constexpr KeyPart(const char* text) : text_(text) {}
  constexpr KeyPart(std::string_view text) : text_(text) {}
  KeyPart(const std::string& text) : text_(text) {}
  KeyPart(std::string&&) = delete;  // The view would dangle.
  template <std::integral Integer>
  constexpr KeyPart(Integer number) : number_(static_cast<std::int64_t>(number)), kind_(Kind::number) {}
  template <std::integral Integer>
  constexpr KeyPart(std::string_view name, Integer number)
      : text_(name), number_(static_cast<std::int64_t>(number)), kind_(Kind::namedNumber) {}
  constexpr KeyPart(Bucket size) : number_(static_cast<std::int64_t>(size.limit)), kind_(Kind::bucket) {}

  constexpr std::string_view text() const { return text_; }
  constexpr std::int64_t number() const { return number_; }
  constexpr Kind kind() const { return kind_; }

 private:
  std::string_view text_;
  std::int64_t number_ = 0;
  Kind kind_ = Kind::text;
};

/// One field of a key: text of any length, a number, or a short list of parts. Nothing is formatted until a miss.
/// It views the text it is given, except that it keeps a temporary `std::string` alive.
class KeyField {
 public:
  static constexpr std::size_t maxParts = 6;

  KeyField() = default;
  template <class Part, class = std::enable_if_t<std::is_convertible_v<const Part&, KeyPart>>>
  KeyField(const Part& part) : size_(1) {
    parts_[0] = part;
  }
  KeyField(std::string&& text) : size_(1), owned_(std::make_shared<const std::string>(std::move(text))) {
    parts_[0] = *owned_;
  }
  KeyField(std::initializer_list<KeyPart> parts) {
    for (const KeyPart& part : parts) append(part);
  }

  KeyField& append(const KeyPart& part) {
    if (size_ == maxParts) throw Error("a key field has at most 6 parts; join the rest into one string");
    parts_[size_++] = part;
    return *this;
  }

  std::span<const KeyPart> parts() const { return {parts_.data(), size_}; }
  std::string join(char separator) const;

 private:
  std::array<KeyPart, maxParts> parts_;
  std::size_t size_ = 0;
  std::shared_ptr<const std::string> owned_;
};

/// Names one tuning problem. It must hold everything that changes the kernel's space or its best parameters, apart from
/// what the tuner adds: the device model, the kernel's version, the declared element types and the determinism level.
struct TuneKey {
  KeyField name{};
  KeyField volume{};  ///< Parts are joined by 'x': `{nx, ny}` reads "64x32".
  KeyField aux{};     ///< Parts are joined by ','.
};

}  // namespace reprotune
