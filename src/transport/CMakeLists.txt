reel_library(transport
  SOURCES lcm_assembly.cpp lcm_batch.cpp lcm_frame.cpp lcm_numbering.cpp lcm_receiver.cpp lcm_sender.cpp
          lcm_shared_port.cpp lcm_sink.cpp lcm_socket.cpp lcm_source.cpp lcm_url.cpp shm_sink.cpp shm_source.cpp
  PUBLIC reel_shm)

target_sources(reel_transport PRIVATE zenoh_keys.cpp zenoh_queue.cpp)
if(TARGET reel::zenohc)
  target_sources(reel_transport PRIVATE zenoh_session.cpp zenoh_sink.cpp zenoh_source.cpp)
  target_link_libraries(reel_transport PRIVATE reel::zenohc)
  # So that it is tested and linted in this build too.
  reel_library(zenoh_absent SOURCES zenoh_absent.cpp PUBLIC reel_os)
else()
  target_sources(reel_transport PRIVATE zenoh_absent.cpp)
endif()
