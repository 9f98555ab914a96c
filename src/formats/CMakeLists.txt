reel_folder(PUBLIC reel_msg PRIVATE reel_sqlite PkgConfig::reel_codecs PkgConfig::reel_sqlite)
