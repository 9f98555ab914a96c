reel_test(replay
  SOURCES convert_test.cpp cut_test.cpp play_test.cpp report_test.cpp
  LIBRARIES reel_replay PkgConfig::reel_sqlite)
