reprotune_add_test(search SOURCES race_test.cpp strategy_test.cpp LABELS core)
if(REPROTUNE_BUILD_TOOLS)
  reprotune_add_script_test(search_bench bench_test.py)
endif()
