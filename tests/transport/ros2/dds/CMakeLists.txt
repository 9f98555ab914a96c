if(TARGET reel::ddsc)
  # A program of its own, because a child that is forked after DDS was used refuses it.
  reel_test(transport_dds SOURCES roster_test.cpp source_test.cpp LIBRARIES reel_transport reel::ddsc reel_test_nodes)
elseif(NOT REEL_SANITIZE MATCHES thread)
  add_test(NAME transport_dds.NeedsCyclone COMMAND ${CMAKE_COMMAND} -E echo "this build has no DDS")
  set_tests_properties(transport_dds.NeedsCyclone PROPERTIES SKIP_REGULAR_EXPRESSION "no DDS")
endif()
