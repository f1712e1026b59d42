target_sources(reprotune_tune PRIVATE gaussian_process.cpp likeness.cpp race.cpp search_space.cpp strategy.cpp
               surrogate.cpp)
