reel_test(replay SOURCES play_test.cpp LIBRARIES reel_replay PkgConfig::reel_sqlite)
