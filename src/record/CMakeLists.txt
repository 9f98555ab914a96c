file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
reel_library(record
  SOURCES ${sources}
  PUBLIC reel_async reel_msg reel_rpc reel_store reel_transport
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::reel_sqlite)
set_source_files_properties(series.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
