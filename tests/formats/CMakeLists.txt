reel_test(formats SOURCES lcm_log_test.cpp mcap_test.cpp LIBRARIES reel_formats PkgConfig::reel_codecs)
