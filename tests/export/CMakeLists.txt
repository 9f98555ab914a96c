reel_test(export SOURCES convert_test.cpp cut_test.cpp import_test.cpp report_test.cpp repose_test.cpp LIBRARIES reel_export PkgConfig::reel_sqlite)
