reel_test(input SOURCES input_test.cpp recording_test.cpp window_test.cpp
  LIBRARIES reel_export reel_test_fault_vfs PkgConfig::reel_codecs)
