reprotune_add_tool_library(tools_krylov monitor.cpp)
target_include_directories(tools_krylov PUBLIC ${PROJECT_SOURCE_DIR}/include)
