reel_folder(PUBLIC reel_codec reel_sqlite PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite
            $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(format/ledger.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
