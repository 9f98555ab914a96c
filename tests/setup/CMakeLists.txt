add_test(NAME setup.Decisions COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/decisions)
