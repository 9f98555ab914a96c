reel_test(input SOURCES input_test.cpp recording_test.cpp LIBRARIES reel_input reel_test_fault_vfs PkgConfig::reel_codecs)
