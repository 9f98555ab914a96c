reel_test(codec SOURCES codec_test.cpp delta_test.cpp picture_test.cpp
  LIBRARIES reel_codec PkgConfig::reel_codecs PkgConfig::reel_png)
