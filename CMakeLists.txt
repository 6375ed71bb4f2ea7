cmake_minimum_required(VERSION 3.25)
project(lakepack VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions guard our own logic, and a wrong file is worse than a stop: they stay in releases.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")

option(LAKEPACK_WERROR "Treat warnings as errors" $ENV{LAKEPACK_WERROR})
option(LAKEPACK_TESTS "Build the C tests and the test drivers" OFF)
set(LAKEPACK_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2 -Wimplicit-fallthrough $<$<BOOL:${LAKEPACK_WERROR}>:-Werror>)
if(LAKEPACK_SANITIZE)
    add_compile_options(-fsanitize=${LAKEPACK_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -O1)
    add_link_options(-fsanitize=${LAKEPACK_SANITIZE})
endif()
if(LAKEPACK_SANITIZE MATCHES address)
    # Tests start thousands of processes, and each would relocate 200,000 of the checks' pointers.
    add_compile_options(-fno-pie)
    add_link_options(-no-pie)
endif()
if(CMAKE_C_COMPILER_ID MATCHES Clang)
    # Members that an initializer leaves out are zero on purpose, and empty views may be NULL + 0.
    add_compile_options(-Wno-missing-field-initializers -fno-sanitize=pointer-overflow)
endif()

find_package(Threads REQUIRED)
include(packaging/libraries.cmake)

execute_process(COMMAND git rev-parse --short=12 HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE BUILD_HASH OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT BUILD_HASH)
    set(BUILD_HASH unknown)
endif()
set_source_files_properties(src/base/version.c PROPERTIES COMPILE_DEFINITIONS
                            "LP_VERSION=\"${PROJECT_VERSION}\";LP_BUILD=\"${BUILD_HASH}\"")

if(NOT LAKEPACK_SANITIZE)
    # Some of these loops are left to the compiler to vectorise.
    file(GLOB KERNELS src/parquet/kernels*.c)
    set_source_files_properties(${KERNELS} PROPERTIES COMPILE_OPTIONS -O3)
endif()

file(GLOB_RECURSE SOURCES CONFIGURE_DEPENDS src/*.c)
list(FILTER SOURCES EXCLUDE REGEX "/src/cli/main\\.c$")

file(GLOB_RECURSE WEB_FILES CONFIGURE_DEPENDS web/*)
# The list is a dependency too, so that a file that is removed leaves the binary.
file(CONFIGURE OUTPUT web_files.txt CONTENT "${WEB_FILES}")
add_custom_command(OUTPUT web_assets.c
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/web -DOUTPUT=web_assets.c
                           -P ${PROJECT_SOURCE_DIR}/scripts/embed.cmake
                   DEPENDS scripts/embed.cmake ${PROJECT_BINARY_DIR}/web_files.txt ${WEB_FILES}
                   VERBATIM)

add_library(lakepack_core STATIC ${SOURCES} web_assets.c)
target_include_directories(lakepack_core PUBLIC src)
target_link_libraries(lakepack_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

add_executable(lakepack src/cli/main.c)
target_link_libraries(lakepack PRIVATE lakepack_core)

if(SKBUILD)
    include(packaging/wheel.cmake)
else()
    include(packaging/system.cmake)
endif()

if(LAKEPACK_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
