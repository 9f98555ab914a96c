reel_library(replay
  SOURCES context.cpp convert.cpp cut.cpp exporting.cpp lcm_playlist.cpp mcap_export.cpp mcap_writer.cpp output_file.cpp
          pacer.cpp play.cpp playlist.cpp recording_playlist.cpp report/findings.cpp report/page.cpp report/plots.cpp
          report/report.cpp report/survey.cpp report/thumbnail.cpp
  PUBLIC reel_record
  PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)
set_source_files_properties(mcap_export.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
