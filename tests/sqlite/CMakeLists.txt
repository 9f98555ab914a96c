reel_test(sqlite
  SOURCES gather_test.cpp wal_index_test.cpp write_behind_test.cpp write_path_test.cpp
  LIBRARIES reel_input reel_test_fault_vfs)
