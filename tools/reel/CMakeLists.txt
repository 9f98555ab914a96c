find_package(CLI11 REQUIRED)

# What the subcommands and the benchmark share.
reel_library(cli
  SOURCES cli/console.cpp cli/json.cpp cli/stop_signal.cpp files/summary.cpp record/record_flags.cpp record/run_recorder.cpp
  PUBLIC reel::reel reel_config
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(reel_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB sources CONFIGURE_DEPENDS bench/*.cpp)
reel_library(bench SOURCES ${sources} PUBLIC reel_cli PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)

file(GLOB sources CONFIGURE_DEPENDS cat/*.cpp commands/*.cpp doctor/*.cpp live/*.cpp play/*.cpp status/*.cpp)
add_executable(reel_program
  ${sources} cli/dispatch.cpp files/file_work.cpp main.cpp record/foreground_run.cpp record/service_notifier.cpp)
reel_configure(reel_program)
set_target_properties(reel_program PROPERTIES OUTPUT_NAME reel)
set_source_files_properties(cli/dispatch.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(reel_program PRIVATE reel_bench reel_fleet CLI11::CLI11 PkgConfig::reel_png PkgConfig::reel_sqlite)
