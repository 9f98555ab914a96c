reel_library(store
  SOURCES apart.cpp appender.cpp archive.cpp assembler.cpp checksum.cpp chooser.cpp claim.cpp commands.cpp
          commit_point.cpp cursor.cpp draft.cpp estimates.cpp exclusive_file.cpp file_watch.cpp files.cpp gather.cpp
          gathering_file.cpp journal.cpp ledger.cpp ledger_copy.cpp notes.cpp overlay_vfs.cpp pace.cpp part_names.cpp
          parts.cpp previous.cpp publishers.cpp read_mark.cpp reader.cpp recording.cpp removed.cpp repair.cpp
          repeats.cpp report.cpp rollback_journal.cpp row_feed.cpp schema.cpp seams.cpp set_aside.cpp shim_vfs.cpp
          snapshot.cpp sqlite.cpp sqlite_fork.cpp stream_names.cpp tags.cpp time_order.cpp timeline.cpp verify.cpp
          wal_journal.cpp write_behind.cpp writer.cpp
  PUBLIC reel_msg
  PRIVATE PkgConfig::reel_codecs PkgConfig::reel_sqlite)
set_source_files_properties(ledger.cpp PROPERTIES COMPILE_DEFINITIONS REEL_VERSION="${PROJECT_VERSION}")
