reel_library(shm
  SOURCES consumer.cpp domain.cpp folder.cpp inbox.cpp inlet.cpp interest.cpp out_lane.cpp outlet.cpp publisher.cpp
          room.cpp shelves.cpp slot_pool.cpp strangers.cpp subscriber.cpp tally.cpp topic_file.cpp topics.cpp
  PUBLIC reel_os)
