reel_folder(PUBLIC Threads::Threads PRIVATE PkgConfig::reel_uring)
