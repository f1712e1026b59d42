reprotune_add_program(reprotune-bench main.cpp hit.cpp report.cpp)
target_include_directories(reprotune-bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(reprotune-bench PRIVATE tools_common reprotune::kernels)
