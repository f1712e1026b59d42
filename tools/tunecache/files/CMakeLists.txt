target_sources(tunecache PRIVATE check.cpp diff.cpp edit.cpp figures.cpp locked_output.cpp merge.cpp report.cpp
                                 row_filter.cpp show.cpp table.cpp)

# The report's style and script are compiled in, so that the program and its pages need no other file.
file(READ report.css report_style)
file(READ report.js report_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report.css report.js)
file(CONFIGURE OUTPUT report_assets.inc @ONLY CONTENT [[
constexpr std::string_view reportStyle = R"css(@report_style@)css";
constexpr std::string_view reportScript = R"js(@report_script@)js";
]])
target_include_directories(tunecache PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
