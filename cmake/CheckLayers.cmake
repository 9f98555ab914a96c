# Fails if a file under ROOT/src includes a later folder, or something that its folder knows nothing of.
# Usage: cmake -DROOT=CHECKOUT -P CheckLayers.cmake
cmake_minimum_required(VERSION 3.25)

set(order os shm msg store async rpc transport record replay)
set(command_line "CLI/|spdlog/|toml")
set(sqlite "sqlite3|store/")
set(codecs "lz4|zstd|turbojpeg|msg/")

# Asio also comes in through the public headers that have coroutines.
set(asio "boost/|reel/reel.hpp")
file(GLOB public RELATIVE ${ROOT}/include ${ROOT}/include/reel/*.hpp)
foreach(header ${public})
  file(STRINGS ${ROOT}/include/${header} found REGEX "^#include <boost/")
  if(found)
    string(APPEND asio "|${header}")
  endif()
endforeach()

set(unknown_to_os "${asio}|${sqlite}|${codecs}")
set(unknown_to_shm "${asio}|${sqlite}|${codecs}")
set(unknown_to_msg "${asio}|${sqlite}")
set(unknown_to_store "${asio}|shm/|reel/(publisher|subscriber|topics)")
set(unknown_to_async "${sqlite}|${codecs}")
set(unknown_to_rpc "${sqlite}|${codecs}")
set(unknown_to_transport "${sqlite}")

file(GLOB_RECURSE files RELATIVE ${ROOT}/src ${ROOT}/src/*.cpp ${ROOT}/src/*.hpp)
foreach(file ${files})
  string(REGEX MATCH "^[^/]*" folder ${file})
  list(FIND order ${folder} place)
  if(place EQUAL -1)
    message(FATAL_ERROR "src/${folder} has no place among the folders; give it one in ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  list(SUBLIST order ${place} -1 later)
  list(POP_FRONT later)
  list(TRANSFORM later APPEND /)
  string(JOIN "|" forbidden "\\.\\./" ${command_line} ${later} ${unknown_to_${folder}})
  file(STRINGS ${ROOT}/src/${file} lines REGEX "^ *# *include *[<\"](${forbidden})")
  foreach(line ${lines})
    message(SEND_ERROR "src/${file} has `${line}`, which src/${folder} must not know; move that code to a later folder "
                       "(docs/architecture.md has their order)")
  endforeach()
endforeach()
