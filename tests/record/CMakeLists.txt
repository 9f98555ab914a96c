reel_test(record
  SOURCES announced_test.cpp compact_test.cpp declared_test.cpp lag_test.cpp policy_test.cpp poses_test.cpp
          recorder_test.cpp resume_test.cpp shutdown_test.cpp streams_test.cpp watches_test.cpp
  LIBRARIES reel_record reel_test_fault_vfs PkgConfig::reel_sqlite nlohmann_json::nlohmann_json)

# The README's example is a program: it is cut out, compiled and run.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md)
file(READ ${PROJECT_SOURCE_DIR}/README.md readme)
string(REGEX MATCH "```cpp\n([^`]*)```" example "${readme}")
file(CONFIGURE OUTPUT readme_example.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(readme_example ${CMAKE_CURRENT_BINARY_DIR}/readme_example.cpp)
target_link_libraries(readme_example PRIVATE reel::reel)
add_dependencies(record_test readme_example)
reel_runnable(example readme_example)
set_source_files_properties(recorder_test.cpp PROPERTIES COMPILE_DEFINITIONS README_EXAMPLE="${example}")

reel_test(record_parts
  SOURCES parts_test.cpp stream_watch_test.cpp
  LIBRARIES reel_record reel_test_fault_vfs PkgConfig::reel_sqlite)

reel_test(record_recover
  SOURCES recover_test.cpp recover_timeout_test.cpp
  LIBRARIES reel_record reel_test_fault_vfs PkgConfig::reel_sqlite)

# A program of its own, since the linker routes its calls on files to the watched disk.
reel_test(record_durability SOURCES io_error_test.cpp LIBRARIES reel_record reel_test_fault_vfs reel_test_watched_disk)
reel_test(record_cost SOURCES cost_test.cpp LIBRARIES reel_record reel_test_allocations reel_test_fault_vfs)
