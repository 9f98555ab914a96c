# A toolchain and all libraries, Zenoh included, for a system whose own are too old. docs/installing.md has the commands.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11
  - cmake
  - cxx-compiler
  - fmt
  - libboost-headers
  - libdeflate
  - libjpeg-turbo
  - libmd
  - libpng
  - libsqlite
  - liburing
  - libzenohc
  - lz4-c
  - ninja
  - nlohmann_json
  - pkg-config
  - tomlplusplus
  - xxhash
  - yaml
  - zlib
  - zstd
