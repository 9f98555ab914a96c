reel_folder(PUBLIC reel_formats reel_store PRIVATE PkgConfig::reel_sqlite)
