# Used through its headers alone, which is the one form that every packager has.
find_path(reel_toml_INCLUDE_DIR toml++/toml.h REQUIRED)

# The parsers of flags, and what `record` makes of its flags, its config file and dimos's launch.
reel_library(settings
  SOURCES command.cpp config_file.cpp dimos_arguments.cpp dimos_launch.cpp json_input.cpp record_flags.cpp settings.cpp
          spelling.cpp text_file.cpp
  PUBLIC reel::reel reel_os
  PRIVATE reel_msg reel_store reel_transport nlohmann_json::nlohmann_json)
target_include_directories(reel_settings SYSTEM PRIVATE ${reel_toml_INCLUDE_DIR})
target_include_directories(reel_settings PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# The Python package needs only those.
if(NOT REEL_BUILD_PROGRAM)
  return()
endif()

find_package(CLI11 REQUIRED)
if(REEL_STATIC)
  # Debian has no static spdlog, so its headers serve alone.
  set_source_files_properties(console.cpp PROPERTIES COMPILE_DEFINITIONS SPDLOG_FMT_EXTERNAL)
else()
  find_package(spdlog REQUIRED)
  set(spdlog spdlog::spdlog)
endif()
pkg_check_modules(reel_png REQUIRED IMPORTED_TARGET GLOBAL libpng)

# What the subcommands and the benchmark share.
reel_library(cli
  SOURCES console.cpp json.cpp payload.cpp run_recorder.cpp stop_signal.cpp summary.cpp table.cpp
  PUBLIC reel::reel reel_os
  PRIVATE nlohmann_json::nlohmann_json ${spdlog})
target_include_directories(reel_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

reel_library(bench
  SOURCES bench/capacity.cpp bench/child.cpp bench/compare.cpp bench/disk.cpp bench/experiment.cpp bench/faults.cpp
          bench/footprint.cpp bench/machine.cpp bench/profile.cpp bench/results.cpp bench/source.cpp bench/workspace.cpp
  PUBLIC reel_cli
  PRIVATE reel_msg reel_transport PkgConfig::reel_codecs PkgConfig::reel_sqlite)

add_executable(reel_program
  bench.cpp call.cpp cat.cpp cat/csv.cpp cat/image_file.cpp cat/json_line.cpp convert.cpp ctl.cpp cut.cpp dimos.cpp
  dispatch.cpp doctor.cpp doctor/host.cpp doctor/network.cpp doctor/storage.cpp echo.cpp file_work.cpp info.cpp
  keyboard.cpp main.cpp merge.cpp play.cpp pub.cpp record.cpp recorders.cpp recover.cpp report.cpp serve.cpp
  service_notifier.cpp status.cpp status/json_view.cpp status/prometheus_view.cpp status/text_view.cpp topics.cpp
  verify.cpp)
reel_configure(reel_program)
set_target_properties(reel_program PROPERTIES OUTPUT_NAME reel)
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(reel_program PRIVATE reel_bench reel_settings reel_shm CLI11::CLI11 PkgConfig::reel_png PkgConfig::reel_sqlite)
