reprotune_add_test(trial SOURCES backup_test.cpp c_api_test.cpp checks_test.cpp tuning_test.cpp LABELS core)
if(REPROTUNE_HAS_CUDA)
  reprotune_add_test(trial_gpu SOURCES gpu_test.cu BACKENDS cuda)
endif()
if(TARGET reprotune::nvrtc)
  # Compiling needs no GPU, so those tests run anywhere; the others skip without one.
  reprotune_add_test(nvrtc SOURCES nvrtc_test.cpp runtime_kernel_test.cpp LIBRARIES reprotune::nvrtc BACKENDS host cuda)
endif()

if(TARGET example-c-transpose)
  reprotune_register_test(example_c COMMAND example-c-transpose ENVIRONMENT REPROTUNE_RESOURCE_PATH=)
endif()
if(TARGET example-runtime-convolution)
  reprotune_register_test(example_convolution COMMAND example-runtime-convolution BACKENDS cuda
                          ENVIRONMENT REPROTUNE_RESOURCE_PATH= REPROTUNE_TUNE_BUDGET_MS=3000)
endif()
