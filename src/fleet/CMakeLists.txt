reel_folder(PUBLIC reel_record PRIVATE nlohmann_json::nlohmann_json PkgConfig::reel_codecs PkgConfig::reel_sqlite)
