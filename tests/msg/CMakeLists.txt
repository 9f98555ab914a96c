reel_test(msg
  SOURCES dimos_files_test.cpp poses_test.cpp reader_test.cpp schema_test.cpp type_files_test.cpp
  LIBRARIES reel_codec reel_formats nlohmann_json::nlohmann_json)
