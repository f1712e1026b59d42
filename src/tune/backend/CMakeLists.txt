target_sources(reprotune_tune PRIVATE backend.cpp host_backend.cpp memory_meter.cpp thread_pool.cpp)
if(REPROTUNE_HAS_CUDA)
  target_sources(reprotune_tune PRIVATE cuda_backend.cu)
  target_link_libraries(reprotune_tune PUBLIC CUDA::cudart_static)
else()
  target_sources(reprotune_tune PRIVATE no_cuda.cpp)
endif()

# The runtime has loaded binaries by itself since CUDA 12.8.
if(REPROTUNE_HAS_CUDA AND TARGET CUDA::nvrtc AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_subdirectory(nvrtc)
endif()
