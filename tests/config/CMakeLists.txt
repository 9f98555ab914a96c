reel_test(config SOURCES dimos_launch_test.cpp settings_test.cpp text_file_test.cpp LIBRARIES reel_config)
