reel_folder(PUBLIC reel_async reel_input reel_rpc reel_transport
            PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::reel_sqlite)
set_source_files_properties(parts/run_files.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
