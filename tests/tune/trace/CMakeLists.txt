reprotune_add_test(trace SOURCES trace_test.cpp LABELS core)
