reprotune_add_tool_library(tunecache_runs
  bisect.cpp divergence.cpp golden.cpp guilty_set.cpp mixer.cpp mixture_runs.cpp output_pattern.cpp process.cpp
  runner.cpp scratch.cpp trace.cpp verdict.cpp verify.cpp)
target_link_libraries(tunecache_runs PUBLIC tunecache_files tools_common)

target_sources(tunecache PRIVATE run_commands.cpp)
target_link_libraries(tunecache PRIVATE tunecache_runs)
