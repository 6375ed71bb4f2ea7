# Finds the distribution's libraries as PkgConfig::LIBRARIES, or says what to install.

# Each pkg-config module, and the Debian package that has it.
set(modules
    libzstd=libzstd-dev snappy=libsnappy-dev liblz4=liblz4-dev libdeflate=libdeflate-dev
    libbrotlienc=libbrotli-dev libbrotlidec=libbrotli-dev libxxhash=libxxhash-dev yajl=libyajl-dev
    sqlite3=libsqlite3-dev libcurl=libcurl4-openssl-dev libcrypto=libssl-dev expat=libexpat1-dev
    yaml-0.1=libyaml-dev libedit=libedit-dev libpq=libpq-dev libmicrohttpd=libmicrohttpd-dev
    zlib=zlib1g-dev)
list(TRANSFORM modules REPLACE "=.*" "" OUTPUT_VARIABLE module_names)
list(TRANSFORM modules REPLACE ".*=" "" OUTPUT_VARIABLE debian_packages)

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(LIBRARIES QUIET IMPORTED_TARGET ${module_names})
else()
    set(missing_modules pkg-config)
    set(missing_packages pkgconf)
endif()

if(NOT LIBRARIES_FOUND)
    foreach(module package IN ZIP_LISTS module_names debian_packages)
        execute_process(COMMAND ${PKG_CONFIG_EXECUTABLE} --exists ${module} RESULT_VARIABLE status)
        if(NOT status EQUAL 0)
            list(APPEND missing_modules ${module})
            list(APPEND missing_packages ${package})
        endif()
    endforeach()
    list(REMOVE_DUPLICATES missing_packages)
    list(JOIN missing_modules ", " missing_modules)
    list(JOIN missing_packages " " missing_packages)
    message(FATAL_ERROR "lakepack needs the development files of: ${missing_modules}.\n"
                        "On Debian or Ubuntu, run as root:\n"
                        "  apt-get install ${missing_packages}\n")
endif()
