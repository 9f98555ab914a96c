reel_test(replay SOURCES play_test.cpp steering_test.cpp LIBRARIES reel_export reel_replay PkgConfig::reel_sqlite)

if(TARGET reel::ddsc AND NOT REEL_STATIC)
  reel_test(replay_ros2 SOURCES play_ros2_test.cpp LIBRARIES reel_test_nodes reel_test_program)
elseif(NOT REEL_STATIC AND NOT REEL_SANITIZE MATCHES thread)
  add_test(NAME replay_ros2.NeedsDds COMMAND ${CMAKE_COMMAND} -E echo "this build has no DDS")
  set_tests_properties(replay_ros2.NeedsDds PROPERTIES SKIP_REGULAR_EXPRESSION "no DDS")
endif()
