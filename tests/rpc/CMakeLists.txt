reel_test(rpc SOURCES calls_test.cpp memory_test.cpp processes_test.cpp LIBRARIES reel_rpc)
