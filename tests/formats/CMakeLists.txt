reel_test(formats SOURCES bag_test.cpp lcm_log_test.cpp mcap_test.cpp LIBRARIES reel_formats reel_sqlite PkgConfig::reel_codecs)
