file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
reel_library(replay
  SOURCES ${sources}
  PUBLIC reel_record
  PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)
set_source_files_properties(mcap_export.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
