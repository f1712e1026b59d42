reprotune_add_test(trial SOURCES backup_test.cpp checks_test.cpp tuning_test.cpp LABELS core)
