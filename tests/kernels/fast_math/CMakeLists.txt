# A user's files, with a user's flags in place of ours.
add_library(test_fast_math_user STATIC user_host.cpp $<$<BOOL:${REPROTUNE_HAS_CUDA}>:user_device.cu>)
set_target_properties(test_fast_math_user PROPERTIES CUDA_STANDARD 20)
target_include_directories(test_fast_math_user PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(test_fast_math_user PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O2;-ffast-math>"
                                                   $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)
target_link_libraries(test_fast_math_user PUBLIC reprotune::kernels)

reprotune_add_test(fast_math SOURCES fast_math_test.cpp LIBRARIES test_fast_math_user BACKENDS host cuda)
target_link_options(test_fast_math PRIVATE -ffast-math)
