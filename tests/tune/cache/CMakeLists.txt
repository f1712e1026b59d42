reprotune_add_test(cache SOURCES catalog_test.cpp format_test.cpp quda_tsv_test.cpp runs_test.cpp store_test.cpp
                                 store_fault_test.cpp LABELS core)
reprotune_add_test(cache_kills SOURCES kill_test.cpp)
