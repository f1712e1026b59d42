reprotune_add_test(agree SOURCES peer_test.cpp simulator.cpp simulator_test.cpp LABELS core)
