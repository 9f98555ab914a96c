reel_test(input SOURCES recording_test.cpp LIBRARIES reel_input reel_test_fault_vfs)
