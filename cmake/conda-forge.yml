# A toolchain and all libraries, Zenoh included, for a system whose own are too old. tools/setup reads the list, and
# docs/installing.md has the commands for using it by hand.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - benchmark
  - cli11
  - cmake
  - cxx-compiler
  - fmt
  - gtest
  - libboost-devel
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
  - numpy
  - pkg-config
  - pybind11
  - pytest
  - python
  - rapidcheck
  - tomlplusplus
  - xxhash
  - yaml
  - zlib
  - zstd
