#include "tune/cache/entry_reader.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <reprotune/error.hpp>

#include "tune/cache/format.hpp"
#include "tune/text.hpp"

namespace reprotune::detail {
namespace {

// clang-format off
enum class Field {
  name, volume, aux, device, types, determinism, version, generation, numerics, block, grid, sharedBytes, knobs, pinned,
  backendOnly, shuffleSeed, finding, seconds, gflops, gbytes, tuningSeconds, candidatesTimed, tunedAt, tunedBy,
  encoding, unknown};
constexpr std::array<std::string_view, static_cast<std::size_t>(Field::unknown)> fieldNames{
  "name", "volume", "aux", "device", "types", "determinism", "version", "generation", "numerics", "block", "grid",
  "shared_bytes", "knobs", "pinned", "backend_only", "shuffle_seed", "finding", "seconds", "gflops", "gbytes",
  "tuning_seconds", "candidates_timed", "tuned_at", "tuned_by", "encoding"};
// clang-format on

/// Every JSON reader holds integers up to this exactly.
constexpr std::int64_t largestSafeInteger = std::int64_t{1} << 53U;

using Scalar = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string_view>;

/// Fills an entry from the JSON parser's events. Building a document for each line would double a cache's load time.
class EntryReader final : public nlohmann::json::json_sax_t {
 public:
  explicit EntryReader(std::string_view text) {
    nlohmann::json::sax_parse(text, this);
    if (hasUnknown_) keepUnknown(text);
    if (has(Field::encoding)) narrowTexts();
    sortKnobs();
  }

  bool has(Field field) const { return seen_[static_cast<std::size_t>(field)]; }
  Entry& entry() { return entry_; }
  /// Only a header has one.
  const std::optional<std::string>& format() const { return format_; }

  bool null() override { return take(nullptr); }
  bool boolean(bool value) override { return take(value); }
  bool number_integer(std::int64_t value) override { return take(value); }
  bool number_unsigned(std::uint64_t value) override { return take(value); }
  bool number_float(double value, const std::string&) override { return take(value); }
  bool string(std::string& value) override { return take(std::string_view(value)); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return descend(depth_ == 0 || (depth_ == 1 && field_ == Field::knobs)); }
  bool start_array(std::size_t) override { return descend(depth_ == 1 && isShape()); }
  bool end_object() override { return ascend(); }
  bool end_array() override { return ascend(); }

  bool key(std::string& name) override {
    if (depth_ > 1) {
      if (field_ == Field::knobs) entry_.candidate.knobs.push_back({name, {}});
      return true;
    }
    const auto index =
        static_cast<std::size_t>(std::find(fieldNames.begin(), fieldNames.end(), name) - fieldNames.begin());
    field_ = static_cast<Field>(index);
    inFormat_ = field_ == Field::unknown && name == "format";
    hasUnknown_ |= field_ == Field::unknown;
    if (field_ != Field::unknown && seen_[index]) throw Error(fmt::format("'{}' appears twice", name));
    seen_.set(index);
    dimensions_ = 0;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const nlohmann::json::exception&) override {
    throw Error(fmt::format("invalid JSON near column {}", position));
  }

 private:
  bool isShape() const { return field_ == Field::block || field_ == Field::grid; }

  [[noreturn]] void refuse(std::string_view expected) const {
    if (depth_ == 0) throw Error("not a JSON object");
    if (isShape()) expected = "an array of 3 whole numbers from 0 to 4294967295";
    if (field_ == Field::knobs) expected = "an object whose values are whole numbers or texts";
    throw Error(fmt::format("'{}' must be {}", fieldNames.at(static_cast<std::size_t>(field_)), expected));
  }

  bool descend(bool expected) {
    if (!expected && (depth_ == 0 || field_ != Field::unknown)) refuse("a single value");
    if (++depth_ > maxNesting) throw Error(fmt::format("nested deeper than the limit of {}", maxNesting));
    return true;
  }

  bool ascend() {
    if (--depth_ == 1 && isShape() && dimensions_ != 3) refuse({});
    return true;
  }

  /// A number counts as its digits, since people write `"volume": 4096`.
  std::string text(const Scalar& value) const {
    if (const auto* number = std::get_if<std::uint64_t>(&value)) return std::to_string(*number);
    if (const auto* view = std::get_if<std::string_view>(&value)) return std::string(*view);
    refuse("a text");
  }

  /// 256.0 counts as whole, since some JSON tools write it so.
  template <class Integer>
  Integer whole(const Scalar& value) const {
    const auto checked = [&](auto number) {
      if (!std::in_range<Integer>(number)) {
        using Limits = std::numeric_limits<Integer>;
        refuse(fmt::format("from {} to {}", Limits::min(), Limits::max()));
      }
      return static_cast<Integer>(number);
    };
    if (const auto* number = std::get_if<std::uint64_t>(&value)) return checked(*number);
    if (const auto* number = std::get_if<std::int64_t>(&value)) return checked(*number);
    const auto* real = std::get_if<double>(&value);
    if (real == nullptr || std::trunc(*real) != *real || std::abs(*real) > largestSafeInteger) refuse("a whole number");
    return checked(static_cast<std::int64_t>(*real));
  }

  double measurement(const Scalar& value) const {
    if (const auto* real = std::get_if<double>(&value)) return *real;
    if (const auto* number = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*number);
    if (const auto* number = std::get_if<std::int64_t>(&value)) return static_cast<double>(*number);
    if (std::holds_alternative<std::nullptr_t>(value)) return 0;
    refuse("a number");
  }

  bool flag(const Scalar& value) const {
    if (!std::holds_alternative<bool>(value)) refuse("true or false");
    return std::get<bool>(value);
  }

  template <class Level>
  Level level(std::optional<Level> parsed, std::string_view names) const {
    if (!parsed) refuse(names);
    return *parsed;
  }

  void takeDimension(Dim3& size, const Scalar& value) {
    if (depth_ != 2 || dimensions_ == 3) refuse({});
    *std::array{&size.x, &size.y, &size.z}[dimensions_++] = whole<unsigned>(value);
  }

  void takeKnob(const Scalar& value) {
    if (depth_ != 2) refuse({});
    const bool isText = std::holds_alternative<std::string_view>(value);
    entry_.candidate.knobs.back().value = isText ? KnobValue(text(value)) : KnobValue(whole<std::int64_t>(value));
  }

  void takeGeneration(const Scalar& value) {
    entry_.generation = whole<std::int64_t>(value);
    if (entry_.generation < 0 || entry_.generation > largestSafeInteger) refuse("from 0 to 2^53");
  }

  bool take(const Scalar& value) {
    if (depth_ == 0) refuse({});
    Entry& e = entry_;
    // clang-format off
    switch (field_) {
      case Field::name: e.key.name = text(value); break;
      case Field::volume: e.key.volume = text(value); break;
      case Field::aux: e.key.aux = text(value); break;
      case Field::device: e.key.device = text(value); break;
      case Field::types: e.key.types = text(value); break;
      case Field::determinism: e.key.determinism = level(parseDeterminism(text(value)), "exact, replay or off"); break;
      case Field::version: e.key.version = whole<std::int64_t>(value); break;
      case Field::generation: takeGeneration(value); break;
      case Field::numerics: e.numerics = level(parseNumerics(text(value)), "invariant, orderDependent or racy"); break;
      case Field::block: takeDimension(e.candidate.block, value); break;
      case Field::grid: takeDimension(e.candidate.grid, value); break;
      case Field::sharedBytes: e.candidate.sharedBytes = whole<std::size_t>(value); break;
      case Field::knobs: takeKnob(value); break;
      case Field::pinned: e.pinned = flag(value); break;
      case Field::backendOnly: e.backendOnly = flag(value); break;
      case Field::shuffleSeed: e.shuffleSeed = whole<std::uint64_t>(value); break;
      case Field::finding: e.finding = text(value); break;
      case Field::seconds: e.seconds = measurement(value); break;
      case Field::gflops: e.gflops = measurement(value); break;
      case Field::gbytes: e.gbytes = measurement(value); break;
      case Field::tuningSeconds: e.tuningSeconds = measurement(value); break;
      case Field::candidatesTimed: e.candidatesTimed = whole<std::int64_t>(value); break;
      case Field::tunedAt: e.tunedAt = text(value); break;
      case Field::tunedBy: e.tunedBy = text(value); break;
      case Field::encoding: if (text(value) != "latin1") refuse("latin1, or left out"); break;
      case Field::unknown: takeUnknown(value); break;
    }
    // clang-format on
    return true;
  }

  void takeUnknown(const Scalar& value) {
    const auto* view = std::get_if<std::string_view>(&value);
    if (inFormat_ && depth_ == 1 && view != nullptr) format_ = *view;
  }

  void keepUnknown(std::string_view text) {
    nlohmann::json object = nlohmann::json::parse(text);
    for (const std::string_view name : fieldNames) object.erase(std::string(name));
    entry_.extra = object.dump();
  }

  static void narrow(std::string& text) {
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const auto lead = static_cast<unsigned char>(text[i]);
      if (lead > 0xc3) throw Error("a text holds a character that its encoding, latin1, lacks");
      bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6U | (text[++i] & 0x3f));
    }
    text = std::move(bytes);
  }

  void narrowTexts() {
    EntryKey& key = entry_.key;
    for (std::string* text : {&key.name, &key.volume, &key.aux, &key.device, &key.types, &entry_.finding,
                              &entry_.tunedAt, &entry_.tunedBy}) {
      narrow(*text);
    }
    for (Knob& knob : entry_.candidate.knobs) {
      narrow(knob.name);
      if (auto* text = std::get_if<std::string>(&knob.value)) narrow(*text);
    }
  }

  void sortKnobs() {
    std::vector<Knob>& knobs = entry_.candidate.knobs;
    std::sort(knobs.begin(), knobs.end(), [](const Knob& a, const Knob& b) { return a.name < b.name; });
    const auto twice =
        std::adjacent_find(knobs.begin(), knobs.end(), [](const Knob& a, const Knob& b) { return a.name == b.name; });
    if (twice != knobs.end()) throw Error(fmt::format("the knob '{}' appears twice", printable(twice->name)));
  }

  Entry entry_;
  std::optional<std::string> format_;
  std::bitset<fieldNames.size() + 1> seen_;
  Field field_ = Field::unknown;
  int depth_ = 0;
  std::size_t dimensions_ = 0;
  bool inFormat_ = false;
  bool hasUnknown_ = false;
};

}  // namespace

std::variant<Entry, CacheHeader> parseObject(std::string_view text) {
  EntryReader reader(text);
  if (reader.format() && !reader.has(Field::name)) {
    if (*reader.format() != cacheFormatName) {
      throw Error(fmt::format("a header of another format, '{}'", printable(*reader.format())));
    }
    if (reader.entry().key.version < 1) throw Error("a header must have a 'version' of 1 or more");
    return CacheHeader{reader.entry().key.version};
  }
  for (const Field field : {Field::name, Field::block, Field::grid}) {
    if (!reader.has(field)) throw Error(fmt::format("'{}' is missing", fieldNames.at(static_cast<std::size_t>(field))));
  }
  return std::move(reader.entry());
}

Entry parseEntry(std::string_view text) {
  std::variant<Entry, CacheHeader> object = parseObject(text);
  if (!std::holds_alternative<Entry>(object)) throw Error("a header where an entry should be");
  return std::get<Entry>(std::move(object));
}

EntryKey parseKey(std::string_view text) { return std::move(EntryReader(text).entry().key); }

}  // namespace reprotune::detail
