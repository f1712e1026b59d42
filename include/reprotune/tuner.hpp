#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <reprotune/backend.hpp>
#include <reprotune/config.hpp>
#include <reprotune/tune/communicator.hpp>
#include <reprotune/tune/error.hpp>
#include <reprotune/tune/launch.hpp>
#include <reprotune/tune/options.hpp>
#include <reprotune/tune/tunable.hpp>

#pragma GCC visibility push(default)
namespace reprotune {

class Queue;

/// How the ranks of a job agree on a key.
enum class Transport {
  single,     ///< There is one rank, so only other jobs have to be agreed with, through the cache.
  service,    ///< A thread on the coordinator answers claims and commits.
  directory,  ///< Claims and commits go through the shared cache directory.
  isolated,   ///< Ranks cannot reach each other: only what cannot change bits is tuned. All merge at `finalize`.
};

std::string_view toString(Transport transport);

/// Counts of this rank's keys, by where the latest decision of each came from.
struct TunerStats {
  std::size_t cached = 0;
  std::size_t tuned = 0;
  std::size_t adopted = 0;
  std::size_t pinned = 0;
  std::size_t defaults = 0;
  double tuningSeconds = 0;  ///< Spent in misses: tuning, probing, or waiting for another's decision.
};

/// Launches kernels with tuned parameters. It is safe to use from several threads. Construction with a communicator,
/// `finalize` and the members named `…Collective` are its only collectives; the destructor never communicates.
class Tuner {
 public:
  explicit Tuner(const Options& options = {});
  Tuner(const Options& options, const Communicator& ranks);
  template <CommunicatorHandle Handle>
  Tuner(const Options& options, Handle ranks) : Tuner(options, CommunicatorAdapter<Handle>::wrap(ranks)) {}
  ~Tuner();

  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;

  /// Runs the kernel once with the key's decision, tuning first if there is none. No other rank has to call it.
  LaunchResult launch(Tunable& kernel, const LaunchOptions& options = {});
  LaunchResult launch(Tunable&& kernel, const LaunchOptions& options = {}) { return launch(kernel, options); }
  LaunchResult launch(const Launch& description, ApplyRef apply);

  /// For a kernel that communicates: all of `ranks` call it, with the same key and space.
  LaunchResult launchCollective(const Communicator& ranks, Tunable& kernel, const LaunchOptions& options = {});
  LaunchResult launchCollective(const Communicator& ranks, const Launch& description, ApplyRef apply) {
    detail::LambdaTunable kernel(description, apply);
    return launchCollective(ranks, kernel, description.options());
  }
  template <CommunicatorHandle Handle>
  LaunchResult launchCollective(Handle ranks, Tunable& kernel, const LaunchOptions& options = {}) {
    return launchCollective(CommunicatorAdapter<Handle>::wrap(ranks), kernel, options);
  }
  template <CommunicatorHandle Handle>
  LaunchResult launchCollective(Handle ranks, const Launch& description, ApplyRef apply) {
    return launchCollective(CommunicatorAdapter<Handle>::wrap(ranks), description, apply);
  }

  /// For a framework with a launcher of its own: all of `launch` but the launch. It calls `apply` for trials only, and
  /// leaves memory as it was. Then you launch with the result's parameters, unless it says `launched`. An `apply` that
  /// asks for its own parameters in this way gets those of the trial that it is in.
  LaunchResult decide(Tunable& kernel, const LaunchOptions& options = {});
  LaunchResult decide(Tunable&& kernel, const LaunchOptions& options = {}) { return decide(kernel, options); }
  LaunchResult decideCollective(const Communicator& ranks, Tunable& kernel, const LaunchOptions& options = {});
  template <CommunicatorHandle Handle>
  LaunchResult decideCollective(Handle ranks, Tunable& kernel, const LaunchOptions& options = {}) {
    return decideCollective(CommunicatorAdapter<Handle>::wrap(ranks), kernel, options);
  }

  /// The parameters that a launch which may not wait would use. It never tunes, commits or waits, and gives nothing
  /// where an answer would take that. Call `decide` unless the result is `settled`, or probation never ends.
  std::optional<LaunchResult> find(Tunable& kernel, const LaunchOptions& options = {});
  std::optional<LaunchResult> find(Tunable&& kernel, const LaunchOptions& options = {}) {
    return find(kernel, options);
  }

  /// Withdraws the key's decision, which the device has refused. It runs no trial: the next `decide` or `launch` tunes
  /// again, without those parameters. Throws `Error` if the key has no decision, or keeps coming back to a rejected
  /// default. Inside one of the kernel's own trials it throws `CandidateRefused`, which skips that candidate.
  void reject(Tunable& kernel, std::string_view reason, const LaunchOptions& options = {});
  void reject(Tunable&& kernel, std::string_view reason, const LaunchOptions& options = {}) {
    reject(kernel, reason, options);
  }
  void rejectCollective(const Communicator& ranks, Tunable& kernel, std::string_view reason,
                        const LaunchOptions& options = {});
  template <CommunicatorHandle Handle>
  void rejectCollective(Handle ranks, Tunable& kernel, std::string_view reason, const LaunchOptions& options = {}) {
    rejectCollective(CommunicatorAdapter<Handle>::wrap(ranks), kernel, reason, options);
  }

  /// Adds to a level-3 trace what the last launch, of the kernel `name`, led to: its sum over all ranks, say. The
  /// values are in host memory. `tunecache verify` compares them between rank counts, in place of that launch's
  /// outputs.
  template <class T>
  void traceResult(const KeyField& name, const T* values, std::size_t count = 1) {
    traceRange(name, Buffer(const_cast<T*>(values), count));
  }

  /// Ends agreement, and writes traces and profiles. With a communicator, every rank calls it before `MPI_Finalize`.
  /// Keys that are already decided can still be launched afterwards.
  void finalize();

  /// Gives the user a warning, on standard error or through `Options::onMessage`.
  void warn(std::string_view text);

  Backend& backend() const;
  /// The device model in this rank's keys: the backend's own, unless `Options::device` replays another.
  const std::string& deviceModel() const;
  Determinism determinism() const;
  GpuCollectives gpuCollectives() const;
  Transport transport() const;
  /// The cache directory; empty if the cache is in memory.
  const std::string& resourcePath() const;
  TunerStats stats() const;
  /// A hash of the decisions that this rank has used and that can change bits. Store it with a checkpoint: a restart
  /// that has met the same keys and has the same fingerprint adds in the same order.
  std::string fingerprint() const;

 private:
  friend Queue& globalQueue();

  /// An object that is made at the first call, and ends with the tuner.
  void* companion(FunctionRef<std::shared_ptr<void>()> make);
  void traceRange(const KeyField& name, const Buffer& values);

  struct [[gnu::visibility("hidden")]] State;

  std::unique_ptr<State> state_;
};

/// A tuner for the whole process, for code that would rather not pass one around. Unless you have set one, it is made
/// with default options at its first use, on the device that is current then, and lasts until the process exits.
Tuner& globalTuner();
/// Makes that one of your own, such as one with a communicator, for as long as it lives.
void setGlobalTuner(Tuner& tuner);

}  // namespace reprotune
#pragma GCC visibility pop
