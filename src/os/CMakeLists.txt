reel_library(os
  SOURCES error.cpp fd.cpp futex.cpp futex_watch.cpp lock_file.cpp segment.cpp units.cpp write_queue.cpp
  PUBLIC Threads::Threads
  PRIVATE PkgConfig::reel_uring)
