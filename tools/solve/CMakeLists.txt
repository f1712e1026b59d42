reprotune_add_tool_library(solve_market market/header.cpp market/reader.cpp market/scanner.cpp)
