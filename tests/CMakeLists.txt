pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each file in unit/ is one cmocka program. The thread sanitizer's build makes only those that
# start threads.
file(GLOB UNIT_TESTS CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    file(STRINGS ${source} threaded REGEX "lp_pool_|pthread_create")
    if(threaded OR NOT LAKEPACK_SANITIZE STREQUAL "thread")
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE lakepack_core PkgConfig::CMOCKA)
        add_test(NAME ${name} COMMAND ${name})
    endif()
endforeach()

# These two compare our vector loops with plain ones, so they run at the lower levels too.
foreach(name test_kernels test_compress)
    foreach(level portable avx2)
        if(TARGET ${name})
            add_test(NAME ${name}_${level} COMMAND ${name})
            set_tests_properties(${name}_${level} PROPERTIES ENVIRONMENT LAKEPACK_KERNELS=${level})
        endif()
    endforeach()
endforeach()

# The end-to-end tests look for these beside lakepack.
add_executable(lakepack-store-conformance support/store_conformance_main.c)
target_link_libraries(lakepack-store-conformance PRIVATE lakepack_core PkgConfig::CMOCKA)
set_target_properties(lakepack-store-conformance PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(lakepack-faulty support/faulty_main.c support/shortages.c)
target_link_libraries(lakepack-faulty PRIVATE lakepack_core)
target_link_options(lakepack-faulty PRIVATE LINKER:--wrap=realloc)
set_target_properties(lakepack-faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Each file in fuzz/targets/ is one libFuzzer program.
if(LAKEPACK_SANITIZE MATCHES "fuzzer-no-link")
    add_library(fuzz_support OBJECT fuzz/fuzz.c fuzz/memory_store.c)
    target_include_directories(fuzz_support PUBLIC fuzz)
    target_link_libraries(fuzz_support PUBLIC lakepack_core)
    file(GLOB FUZZ_TARGETS CONFIGURE_DEPENDS fuzz/targets/*.c)
    foreach(source ${FUZZ_TARGETS})
        get_filename_component(name ${source} NAME_WE)
        add_executable(fuzz-${name} ${source})
        target_link_libraries(fuzz-${name} PRIVATE fuzz_support)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
        set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    endforeach()
endif()
