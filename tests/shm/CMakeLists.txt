reel_test(shm
  SOURCES crash_test.cpp errors_test.cpp lifecycle_test.cpp peers_test.cpp room_test.cpp strangers_test.cpp
          topics_test.cpp
  LIBRARIES reel_shm)
reel_test(shm_cost SOURCES cost_test.cpp LIBRARIES reel_shm reel_test_allocations)
