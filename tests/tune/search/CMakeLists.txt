reprotune_add_test(search SOURCES race_test.cpp strategy_test.cpp LABELS core)
