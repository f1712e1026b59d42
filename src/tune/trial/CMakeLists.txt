target_sources(reprotune_tune PRIVATE backup.cpp crash_list.cpp output_check.cpp profiler_range.cpp reference.cpp
               scalars.cpp searchable.cpp snapshot.cpp trial_runner.cpp tune_kernel.cpp tuning_clock.cpp)
