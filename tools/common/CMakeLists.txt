reprotune_add_tool_library(tools_common program.cpp)
target_include_directories(tools_common PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tools_common PUBLIC reprotune::cache CLI11::CLI11)
