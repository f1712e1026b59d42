target_sources(reprotune_tune PRIVATE backend.cpp host_backend.cpp thread_pool.cpp no_cuda.cpp)
