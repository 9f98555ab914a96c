reel_test(formats SOURCES lcm_log_test.cpp LIBRARIES reel_formats)
