reel_folder(PUBLIC reel_formats reel_shm reel_store PRIVATE PkgConfig::reel_sqlite)
