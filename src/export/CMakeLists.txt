reel_folder(PUBLIC reel_input reel_record PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)
set_source_files_properties(mcap_export.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
