reprotune_add_tool_library(tunecache_files cache_file.cpp kernel_name.cpp)
target_include_directories(tunecache_files PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tunecache_files PUBLIC reprotune::cache)

reprotune_add_program(tunecache commands.cpp main.cpp)
target_link_libraries(tunecache PRIVATE tunecache_files tools_common)
add_subdirectory(runs)
add_subdirectory(files)
