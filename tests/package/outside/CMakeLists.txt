# A project of somebody else's. It takes reel from REEL_GIT_URL if that is set, and otherwise from an installation.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)
enable_testing()

if(REEL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(reel GIT_REPOSITORY ${REEL_GIT_URL} GIT_TAG ${REEL_GIT_TAG})
  FetchContent_MakeAvailable(reel)
elseif(REEL_TRANSPORT_ONLY)
  find_package(reel 0.1 REQUIRED COMPONENTS transport)
else()
  find_package(reel 0.1 REQUIRED)
endif()

add_executable(talks talks.cpp)
target_link_libraries(talks PRIVATE reel::transport)
add_test(NAME talks COMMAND talks)

if(NOT REEL_TRANSPORT_ONLY)
  add_executable(records records.cpp)
  target_link_libraries(records PRIVATE reel::reel)
  add_test(NAME records COMMAND records)
endif()
