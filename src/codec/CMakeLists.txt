reel_folder(PUBLIC reel_msg PRIVATE PkgConfig::reel_codecs PkgConfig::reel_png)
