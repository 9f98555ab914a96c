reel_test(transport SOURCES shm/source_test.cpp table_test.cpp LIBRARIES reel_transport)

target_sources(transport_test PRIVATE inbox_test.cpp ros2/conventions_test.cpp ros2/rmw_zenoh_test.cpp zenoh/keys_test.cpp)
if(TARGET reel::zenohc)
  # A program of its own, because Zenoh's threads stay for good, and other tests fork or change their namespace.
  reel_test(transport_zenoh SOURCES zenoh/source_test.cpp LIBRARIES reel_transport reel::zenohc)
  reel_test(rmw_zenoh SOURCES ros2/rmw_zenoh_nodes_test.cpp
    LIBRARIES reel_test_program reel_transport reel::zenohc PkgConfig::reel_codecs)
  reel_test(transport_without_zenoh SOURCES zenoh/absent_test.cpp LIBRARIES reel_zenoh_absent)
else()
  target_sources(transport_test PRIVATE zenoh/absent_test.cpp)
  if(NOT REEL_SANITIZE MATCHES thread)
    add_test(NAME transport_zenoh.NeedsZenoh COMMAND ${CMAKE_COMMAND} -E echo "this build has no Zenoh")
    set_tests_properties(transport_zenoh.NeedsZenoh PROPERTIES SKIP_REGULAR_EXPRESSION "no Zenoh")
  endif()
endif()

if(TARGET reel::ddsc)
  reel_test(transport_without_dds SOURCES ros2/absent_test.cpp LIBRARIES reel_dds_absent)
else()
  target_sources(transport_test PRIVATE ros2/absent_test.cpp)
endif()

reel_test(lcm SOURCES lcm/receiver_test.cpp lcm/shared_port_test.cpp lcm/source_test.cpp LIBRARIES reel_transport)
# Not through pkg-config: Debian's lcm.pc requires GLib's development files, which the package does not install.
find_library(liblcm_LIBRARY lcm)
find_path(liblcm_INCLUDE_DIR lcm/lcm.h)
if(liblcm_LIBRARY AND liblcm_INCLUDE_DIR)
  target_include_directories(lcm_test SYSTEM PRIVATE ${liblcm_INCLUDE_DIR})
  target_link_libraries(lcm_test PRIVATE ${liblcm_LIBRARY})
  target_compile_definitions(lcm_test PRIVATE REEL_HAS_LIBLCM)
endif()
add_subdirectory(ros2/dds)
