#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "common/program.hpp"
#include "tunecache/cache_file.hpp"

namespace reprotune::tools {

/// The subcommands of `tunecache`.
class Commands {
 public:
  explicit Commands(Program& program) : program_(program) {}

  /// Returns the subcommand, for adding its options. `run` is called after parsing, and returns the exit status.
  CLI::App& add(const std::string& name, const std::string& description, std::function<int()> run);
  /// Runs the one that was chosen.
  int runChosen() const;

  const Program& program() const { return program_; }
  bool json() const { return program_.json(); }
  /// Loads a cache, and warns of its damaged lines and conflicts.
  CacheFile load(const std::filesystem::path& fileOrDirectory) const;
  /// Says which file was read, where a directory has one of each format.
  void noteChoice(const std::filesystem::path& fileOrDirectory, const CacheFile& cache) const;
  void warnOfProblems(const CacheFile& cache) const;

 private:
  Program& program_;
  std::vector<std::pair<CLI::App*, std::function<int()>>> commands_;
};

void addShowCommand(Commands& commands);
void addCheckCommand(Commands& commands);
void addDiffCommand(Commands& commands);
void addMergeCommand(Commands& commands);
/// `remove`, `fmt` and `convert`.
void addEditCommands(Commands& commands);
void addReportCommand(Commands& commands);

}  // namespace reprotune::tools
