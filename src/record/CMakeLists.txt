reel_library(record
  SOURCES arena.cpp backlog.cpp black_box.cpp catalog.cpp closer.cpp context.cpp entry.cpp handover.cpp importer.cpp
          ingest.cpp intake.cpp lookout.cpp monitor.cpp output.cpp part_batch.cpp poser.cpp recorder.cpp recover.cpp
          remote.cpp remote_wire.cpp resume.cpp retention.cpp sequencer.cpp series.cpp session.cpp settings.cpp
          space_watch.cpp wishes.cpp write_loop.cpp
  PUBLIC reel_async reel_msg reel_rpc reel_store reel_transport
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::reel_sqlite)
set_source_files_properties(series.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
