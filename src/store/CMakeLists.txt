file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
reel_library(store
  SOURCES ${sources}
  PUBLIC reel_msg
  PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)
set_source_files_properties(ledger.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
