reel_test(codec SOURCES codec_test.cpp LIBRARIES reel_codec)
