reel_library(msg
  SOURCES builtin_types.cpp codecs.cpp context.cpp decoder.cpp dimos.cpp image.cpp jpeg_codec.cpp lcm_log.cpp
          lz4_codec.cpp pose_reader.cpp ros2.cpp schema.cpp schema_parser.cpp stamp.cpp tf.cpp tf_tree.cpp
          type_book.cpp type_files.cpp value.cpp
  PUBLIC reel_os
  PRIVATE PkgConfig::reel_codecs)
