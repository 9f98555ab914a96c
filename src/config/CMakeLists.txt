# Used through its headers alone, which is the one form that every packager has.
find_path(reel_toml_INCLUDE_DIR toml++/toml.h REQUIRED)

reel_folder(PUBLIC reel_record PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(reel_config SYSTEM PRIVATE ${reel_toml_INCLUDE_DIR})
