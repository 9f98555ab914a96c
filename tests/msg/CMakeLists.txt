reel_test(msg
  SOURCES cdr_test.cpp cdr_witness_test.cpp
          dimos_files_test.cpp fields_test.cpp poses_test.cpp reader_test.cpp ros2_types_test.cpp schema_test.cpp type_files_test.cpp
  LIBRARIES reel_codec reel_formats nlohmann_json::nlohmann_json)
set_source_files_properties(cdr_witness_test.cpp PROPERTIES
  COMPILE_DEFINITIONS REEL_WITNESSES="${CMAKE_CURRENT_SOURCE_DIR}/witnesses")
