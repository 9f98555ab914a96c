# The commands themselves are tested from tests/python/fleet.
reel_test(fleet SOURCES fleet_test.cpp LIBRARIES reel_fleet PkgConfig::reel_sqlite)
