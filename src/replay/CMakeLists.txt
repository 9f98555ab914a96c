reel_folder(PUBLIC reel_input reel_transport PRIVATE PkgConfig::reel_sqlite)
