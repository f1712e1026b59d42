target_sources(reprotune_tune PRIVATE profile.cpp recorder.cpp trace_writer.cpp)
