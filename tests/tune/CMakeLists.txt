add_subdirectory(agree)
add_subdirectory(cache)
add_subdirectory(search)
add_subdirectory(trace)
add_subdirectory(trial)

reprotune_add_test(tuner BACKENDS host cuda LABELS core
                   SOURCES backend_test.cpp hit_test.cpp settings_test.cpp space_test.cpp tuner_test.cpp)
target_compile_definitions(test_tuner PRIVATE REPROTUNE_TEST_SANITIZED=$<BOOL:$<1:${REPROTUNE_SANITIZE}>>)
