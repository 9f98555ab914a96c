reel_library(test_program SOURCES program.cpp PUBLIC reel_cli reel_test_support PkgConfig::reel_sqlite)
target_compile_definitions(reel_test_program PRIVATE REEL_PROGRAM="${program}")
add_dependencies(reel_test_program reel_program)

reel_test(tools
  SOURCES bench/bench_test.cpp bench/capacity_test.cpp files/compact_test.cpp record/commands_test.cpp
          record/config_test.cpp record/console_test.cpp record/container_test.cpp
          record/disk_space_test.cpp record/host_test.cpp record/lcm_test.cpp record/live_test.cpp record/record_test.cpp record/restart_test.cpp
          record/types_test.cpp
  LIBRARIES reel_test_program reel_bench reel_msg reel_store reel_transport)

if(TARGET reel::ddsc)
  target_sources(tools_test PRIVATE bench/ros2_test.cpp)
endif()

set_source_files_properties(record/config_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_EXAMPLES="${PROJECT_SOURCE_DIR}/docs/examples")

# A library to preload, which a static program cannot. It may be called before a sanitizer has started.
set(stepped_clock "")
if(NOT REEL_STATIC)
  add_library(stepped_clock MODULE record/stepped_clock.cpp)
  set_target_properties(stepped_clock PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
  reel_configure(stepped_clock)
  add_dependencies(tools_test stepped_clock)
  set(stepped_clock $<TARGET_FILE:stepped_clock>)
endif()
set_source_files_properties(record/host_test.cpp PROPERTIES COMPILE_DEFINITIONS STEPPED_CLOCK_LIBRARY="${stepped_clock}")

if(TARGET reel::zenohc)
  # A program of its own, as transport_zenoh_test is.
  reel_test(tools_zenoh SOURCES record/zenoh_test.cpp LIBRARIES reel_test_program reel_transport reel::zenohc)
endif()

reel_test(tools_dimos
  SOURCES dimos/dimos_test.cpp
  LIBRARIES reel_test_program reel_msg reel_transport)

reel_test(tools_replay
  SOURCES files/cat_test.cpp files/mcap_test.cpp files/mcap_round_trip_test.cpp files/replay_test.cpp
  LIBRARIES reel_test_program PkgConfig::reel_png)
set_source_files_properties(files/mcap_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_CHECK_MCAP="${CMAKE_CURRENT_SOURCE_DIR}/foxglove/check_mcap.cjs")
set_source_files_properties(files/mcap_round_trip_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_ROBOT_BAG="${CMAKE_CURRENT_SOURCE_DIR}/rosbags/robot_bag.py")

reel_test(tools_operate
  SOURCES operate/doctor_test.cpp operate/host_files_test.cpp bench/machine_test.cpp operate/notify_test.cpp operate/split_test.cpp
          operate/status_test.cpp
  LIBRARIES reel_test_program reel_bench reel_transport)

reel_test(long_run SOURCES record/long_run_test.cpp LIBRARIES reel_test_program reel_bench reel_record reel_test_fault_vfs)

reel_test(tools_files
  SOURCES files/bad_files_test.cpp files/readers_test.cpp
  LIBRARIES reel_test_program reel_store)

# A program of its own, since it enters a mount namespace for good.
reel_test(tools_power SOURCES record/power_cut_test.cpp LIBRARIES reel_test_program)

reel_test(tools_readme SOURCES readme_test.cpp LIBRARIES reel_test_program reel_transport)
if(TARGET reel::ddsc)
  target_compile_definitions(tools_readme_test PRIVATE REEL_HAS_DDS)
endif()
set_source_files_properties(operate/host_files_test.cpp readme_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_subdirectory(live)
add_subdirectory(ros2)
add_subdirectory(trust)
