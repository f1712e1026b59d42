target_sources(reprotune_tune PRIVATE race.cpp search_space.cpp strategy.cpp)
