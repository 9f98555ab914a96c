# reel_test_nodes gives a test node.hpp and builds the nodes. It exists wherever reel has DDS.
if(NOT TARGET reel::ddsc)
  return()
endif()
add_library(reel_test_nodes INTERFACE)

function(reel_node name)
  add_executable(${name} ${name}.cpp)
  # A sanitizer would only slow the peer down, and report on its library.
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")
  reel_configure(${name})
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE Threads::Threads ${ARGN})
  add_dependencies(reel_test_nodes ${name})
  reel_runnable(path ${name})
  set(${name} ${path} PARENT_SCOPE)
endfunction()

# Fast DDS's own CMake files want the development packages of everything that it links.
if(NOT REEL_STATIC)
  find_library(REEL_FASTDDS NAMES fastdds fastrtps)
  find_library(REEL_FASTCDR fastcdr)
  if(REEL_FASTDDS AND REEL_FASTCDR)
    reel_node(fastdds_node ${REEL_FASTDDS} ${REEL_FASTCDR})
  endif()
  reel_node(cyclone_node reel::ddsc)
endif()
target_compile_definitions(reel_test_nodes INTERFACE
  REEL_FASTDDS_NODE="${fastdds_node}" REEL_CYCLONE_NODE="${cyclone_node}")

if(NOT REEL_STATIC)
  reel_test(tools_ros2
    SOURCES loss_test.cpp network_test.cpp record_test.cpp
    LIBRARIES reel_test_nodes reel_test_program reel_formats reel_store)
endif()
