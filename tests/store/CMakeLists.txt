reel_library(test_fault_vfs SOURCES ../support/fault_vfs.cpp PUBLIC reel_input PkgConfig::reel_sqlite)
target_include_directories(reel_test_fault_vfs PUBLIC ${PROJECT_SOURCE_DIR}/tests)

reel_test(store
  SOURCES exclusive_test.cpp existing_test.cpp long_reader_test.cpp many_streams_test.cpp names_test.cpp timeline_test.cpp
          writer_test.cpp
  LIBRARIES reel_input reel_test_fault_vfs)

# A program of its own, since it starts threads.
reel_test(reader SOURCES reader_test.cpp LIBRARIES reel_input PkgConfig::reel_sqlite)

reel_library(test_watched_disk
  SOURCES ../support/disk_log.cpp ../support/watched_disk.cpp
  PUBLIC reel_input reel_test_support PkgConfig::reel_sqlite)
target_link_options(reel_test_watched_disk INTERFACE LINKER:--wrap=link,--wrap=unlink,--wrap=renameat2,--wrap=fsync)

reel_test(store_durability SOURCES history.cpp io_error_test.cpp power_cut_test.cpp LIBRARIES reel_test_watched_disk)
