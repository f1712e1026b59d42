#pragma once

#include "tunecache/commands.hpp"

namespace reprotune::tools {

/// Adds `bisect` and `verify`. If the arguments choose one of them, it takes the words after "--" as the user's command
/// and drops them from `argc`: the option parser would split a word such as "[a,b]".
void addRunCommands(Commands& commands, int& argc, const char* const* argv);

}  // namespace reprotune::tools
