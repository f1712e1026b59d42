target_sources(reprotune_cache PRIVATE entry.cpp)
