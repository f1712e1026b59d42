#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include <reprotune/tune/buffer.hpp>
#include <reprotune/tune/determinism.hpp>
#include <reprotune/tune/tune_key.hpp>
#include <reprotune/tune/tune_param.hpp>
#include <reprotune/tune/tune_space.hpp>

#pragma GCC visibility push(default)
namespace reprotune {
namespace detail {

/// What one of the library's adapters knows of its kernel, beyond what any kernel declares.
struct Insight {
  enum class Form : std::uint8_t {
    opaque,    ///< Any `apply` at all.
    functor,   ///< One of the library's drivers, which suit every candidate.
    compiled,  ///< A `RuntimeKernel`.
  };
  enum class Space : std::uint8_t {
    built,    ///< By code that the call site names.
    threads,  ///< It is `threads(…)`, and nothing more.
    view,     ///< It is handed over finished, and may be another at each call.
  };

  Form form = Form::opaque;
  Space space = Space::built;
  /// Unless it is opaque: the addresses and sizes of the functor, or of the kernel's arguments.
  std::span<const void* const> arguments{};
  std::span<const std::size_t> argumentBytes{};
  std::span<const std::byte> landing{};  ///< Where results land in a `Queue`. It holds nothing between calls.
  bool hasStaticShared = false;  ///< The code that ran last has static shared memory, and does not know its block.
  std::uint64_t code = 0;        ///< A hash of code that no loaded object holds.
  /// An adapter may override hooks that its kernel lacks.
  bool mayHaveHooks = true, mayHaveSearchHooks = true;

  bool holdsArguments() const { return form != Form::opaque; }
  bool isLanding(const Buffer& range) const {
    return reinterpret_cast<std::uintptr_t>(range.data) - reinterpret_cast<std::uintptr_t>(landing.data()) <
           landing.size();
  }
};

}  // namespace detail

/// A kernel, as the tuner sees it. A hit calls `tuneKey`, `version`, `buffers`, `extent`, `fits` and `apply`, so
/// keep those free of allocation.
class Tunable {
 public:
  virtual ~Tunable() = default;

  virtual TuneKey tuneKey() const = 0;
  /// Called until the key settles, and afterwards whenever the entry may not fit this call.
  virtual TuneSpace tuneSpace() const = 0;
  /// Launches the kernel with these parameters on `param.stream`. Tuning calls it many times.
  virtual void apply(const TuneParam& param) = 0;

  /// Declares the memory that `apply` changes. The tuner saves and restores it. A kernel with no buffers and no hooks
  /// keeps its default, unless it is `idempotent`.
  virtual void buffers(Buffers& /*declare*/) const {}
  /// Saves any other state that `apply` changes.
  virtual void preTune();
  /// Restores that state. It also runs after an exception. Tuning and probation call the pair many times.
  virtual void postTune();
  /// They run once around a whole search, for a backup that is too dear to take at each trial. `endSearch` also runs
  /// after an exception, but not after a run that had to stand as the real launch. They never run for a probe, so a
  /// kernel that relies on them to undo its trials must declare no outputs, and must state its `numerics`.
  virtual void beginSearch();
  virtual void endSearch();

  /// For a space that is dear to build: whether cached parameters, their grid included, suit this call as they are. If
  /// so, a key that has settled is served without `tuneSpace`. If not, the space decides.
  virtual bool fits(const TuneParam& /*param*/) const { return false; }

  /// For a kernel that is compiled at run time: the search announces up to `preparesAtOnce` candidates before it first
  /// applies them, so that they can compile in parallel. `apply` may still receive others.
  virtual void prepare(std::span<const Candidate> /*candidates*/) {}
  virtual unsigned preparesAtOnce() const { return 1; }

  virtual Numerics numerics() const { return Numerics::unknown; }
  /// Raise it when the kernel's code changes. Each version has entries of its own.
  virtual std::int64_t version() const { return 0; }
  /// Work in one launch, for the rates in the cache.
  virtual double flops() const { return 0; }
  virtual double bytes() const { return 0; }

  /// How far a candidate's output may lie from the default's, relative to the largest magnitude in that buffer that is
  /// no marker. Without a value it is the square root of the element type's epsilon. With one, an `unknown` kernel
  /// counts as `orderDependent`.
  virtual std::optional<double> tolerance() const { return std::nullopt; }
  /// Whether `apply` may run several times in a row, with nothing restored between, and take as long each time. A short
  /// kernel is then timed that way, which is far more precise.
  virtual bool repeatable() const { return false; }
  /// Whether repeating the writes that the kernel does not declare is harmless, as for a library's workspace.
  virtual bool idempotent() const { return false; }
  /// This launch's extent, where the space covers one. It spares the tuner from building the space at each launch.
  virtual std::optional<Extent> extent() const { return std::nullopt; }

  /// For the library's adapters: a number that tells this kernel's code from other code that has the same key.
  virtual std::uint64_t callSite() const {
    std::uintptr_t virtualTable = 0;
    std::memcpy(&virtualTable, static_cast<const void*>(this), sizeof virtualTable);
    return virtualTable;
  }
  /// For the library's adapters.
  virtual detail::Insight insight() const { return {}; }
};

}  // namespace reprotune
#pragma GCC visibility pop
