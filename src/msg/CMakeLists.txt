reel_folder(PUBLIC reel_os PRIVATE PkgConfig::reel_codecs)
