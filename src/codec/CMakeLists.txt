reel_folder(PUBLIC reel_msg PRIVATE PkgConfig::reel_codecs PkgConfig::reel_png)
# These rely on the vectoriser, which -O2 holds back. A sanitizer's precompiled header allows no other level.
if(NOT REEL_SANITIZE)
  set_source_files_properties(delta/decoder.cpp delta/encoder.cpp PROPERTIES COMPILE_OPTIONS -O3)
endif()
