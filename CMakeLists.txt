cmake_minimum_required(VERSION 3.25)
project(reel VERSION 0.1.0 DESCRIPTION "A lossless robot sensor recorder" LANGUAGES CXX)

option(REEL_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(REEL_BUILD_BENCHMARKS "Build the programs in bench/" ${PROJECT_IS_TOP_LEVEL})
option(REEL_BUILD_PROGRAM "Build the reel command" ${PROJECT_IS_TOP_LEVEL})
option(REEL_WERROR "Treat warnings as errors" OFF)
set(REEL_BUILD_PYTHON OFF CACHE STRING "Build the Python package: ON, OFF, or AUTO for wherever pybind11 is found")
set(REEL_ZENOH AUTO CACHE STRING "Build with Zenoh: ON, OFF, or AUTO for wherever it is found")
set(REEL_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as thread or address,undefined")

include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

# Each folder may use only those before it.
foreach(folder os shm msg store async rpc transport record replay)
  add_subdirectory(src/${folder})
endforeach()

add_library(reel_all INTERFACE)
target_link_libraries(reel_all INTERFACE reel_record reel_replay reel_rpc)
add_library(reel::reel ALIAS reel_all)

if(REEL_BUILD_PROGRAM OR REEL_BUILD_PYTHON)
  add_subdirectory(tools/reel)
endif()

if(REEL_BUILD_PYTHON)
  add_subdirectory(tools/python)
endif()

if(REEL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(REEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
