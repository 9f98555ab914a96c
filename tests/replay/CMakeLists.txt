reel_test(replay SOURCES play_test.cpp LIBRARIES reel_export reel_replay PkgConfig::reel_sqlite)
