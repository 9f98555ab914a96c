# Whether the program and the library say what is missing, and harm nobody, across their folders.
reel_test(trust
  SOURCES ctl_orders_test.cpp format_test.cpp harmless_recorder_test.cpp live_files_test.cpp model_test.cpp
          orders_test.cpp part_files_test.cpp reading_test.cpp released_publisher_test.cpp repeats_test.cpp
          sqlite_test.cpp unmet_test.cpp
  LIBRARIES reel_test_program reel_bench reel_test_fault_vfs)
set_source_files_properties(format_test.cpp released_publisher_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
