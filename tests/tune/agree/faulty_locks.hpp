#pragma once

namespace reprotune::test {

/// How the file system treats the locks that the calling thread asks for.
enum class Locks { work, excludeNobody, refused };

void setLocks(Locks behaviour);

}  // namespace reprotune::test
