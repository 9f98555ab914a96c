if(TARGET reel::zenohc)
  reel_folder(WITHOUT "/zenoh/absent.cpp$" PUBLIC reel_shm PRIVATE Boost::headers reel::zenohc)
  # So that it is tested and linted in this build too.
  reel_library(zenoh_absent SOURCES zenoh/absent.cpp PUBLIC reel_os)
else()
  reel_folder(WITHOUT "/zenoh/(session|sink|source).cpp$" PUBLIC reel_shm)
endif()
