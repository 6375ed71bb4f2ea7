pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each file in unit/ is one cmocka program.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE lakepack_core PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
