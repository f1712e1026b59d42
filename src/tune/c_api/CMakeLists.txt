target_sources(reprotune_tune PRIVATE described_kernel.cpp handle.cpp)
