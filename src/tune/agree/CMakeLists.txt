target_sources(reprotune_tune PRIVATE
  arbiter.cpp
  directory.cpp
  exchange.cpp
  isolated.cpp
  job_directory.cpp
  message.cpp
  open_cache.cpp
  peer.cpp
  service.cpp
  single.cpp
  store_archive.cpp
  team.cpp
  team_runner.cpp
  tune_together.cpp
  waiting.cpp)
