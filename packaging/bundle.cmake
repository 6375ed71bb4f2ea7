# Runs at install time: copies every library that ${program} loads, but the C library's own, and
# the notices that their licences ask for.
cmake_minimum_required(VERSION 3.25)

set(bundle "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

# A wheel holds no links, so the copy has the name that the loader asks for.
function(copy_into folder file)
    cmake_path(GET file FILENAME name)
    file(MAKE_DIRECTORY "${bundle}/${folder}")
    file(COPY_FILE "${file}" "${bundle}/${folder}/${name}")
endfunction()

function(lines_of variable)
    execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE text ERROR_QUIET)
    string(REGEX MATCHALL "[^\n]+" lines "${text}")
    set(${variable} ${lines} PARENT_SCOPE)
endfunction()

# Each of these sets `sources`, a line for each package that it took notices from.
function(copy_debian_notices libraries)
    # The database knows each file below either /lib or /usr/lib.
    list(TRANSFORM libraries REPLACE "^/usr" "")
    list(TRANSFORM libraries PREPEND /usr OUTPUT_VARIABLE below_usr)
    lines_of(packages dpkg-query --search ${libraries} ${below_usr})
    list(TRANSFORM packages REPLACE ": .*" "")
    list(REMOVE_DUPLICATES packages)
    foreach(package IN LISTS packages)
        string(REGEX REPLACE ":.*" "" name "${package}")
        set(notice "/usr/share/doc/${name}/copyright")
        if(NOT EXISTS "${notice}")
            message(WARNING "${notice} is missing: do not pass this wheel on.")
            continue()
        endif()
        copy_into("licenses/${name}" "${notice}")
    endforeach()
    # The notices refer to these for the full texts.
    file(GLOB texts /usr/share/common-licenses/*)
    foreach(text IN LISTS texts)
        copy_into(licenses/common-licenses "${text}")
    endforeach()
    set(format [[${Package}: ${source:Package} ${source:Version}\n]])
    execute_process(COMMAND dpkg-query --show "--showformat=${format}" ${packages}
                    OUTPUT_VARIABLE sources)
    return(PROPAGATE sources)
endfunction()

function(copy_rpm_notices libraries)
    lines_of(packages rpm --query --queryformat "%{NAME}\n" --file ${libraries})
    list(FILTER packages EXCLUDE REGEX " ") # "file ... is not owned by any package"
    list(REMOVE_DUPLICATES packages)
    foreach(package IN LISTS packages)
        lines_of(notices rpm --query --licensefiles ${package})
        foreach(notice IN LISTS notices)
            if(EXISTS "${notice}" AND NOT IS_DIRECTORY "${notice}")
                copy_into("licenses/${package}" "${notice}")
            endif()
        endforeach()
    endforeach()
    execute_process(COMMAND rpm --query --queryformat "%{NAME}: %{SOURCERPM}, %{LICENSE}\n"
                    ${packages} OUTPUT_VARIABLE sources)
    return(PROPAGATE sources)
endfunction()

# The loader knows best what it would load. Its lines read "libz.so.1 => /lib/libz.so.1 (0x...)".
lines_of(libraries ldd "${program}")
if(NOT libraries OR libraries MATCHES "not found")
    message(FATAL_ERROR "ldd cannot find the libraries of ${program}: ${libraries}")
endif()
list(FILTER libraries INCLUDE REGEX " => /")
list(TRANSFORM libraries REPLACE ".* => (.*) \\(.*" "\\1")
list(FILTER libraries EXCLUDE REGEX "/(ld-[^/]*|lib(c|m|dl|rt|pthread|resolv|util))\\.so[^/]*$")
foreach(library IN LISTS libraries)
    copy_into(lib "${library}")
endforeach()

if(EXISTS /var/lib/dpkg/status)
    copy_debian_notices("${libraries}")
else()
    copy_rpm_notices("${libraries}")
endif()
if(NOT sources)
    message(WARNING "The libraries' licence notices were not found: do not pass this wheel on.")
endif()
cmake_host_system_information(RESULT distribution QUERY DISTRIB_PRETTY_NAME)
file(WRITE "${bundle}/licenses/README"
     "The libraries in ../lib are unchanged copies from ${distribution}, and may be\n"
     "replaced. Their packages, and the source packages that they were built from:\n\n${sources}")
