# What `make install` and the .deb hold. Paths are relative, since the prefix is chosen last.

# Asks the binary for a file. Settings of whoever builds must not get in its way.
function(install_generated kind name destination)
    set(output ${PROJECT_BINARY_DIR}/manuals/${kind})
    add_custom_command(OUTPUT ${output}
                       COMMAND lakepack generate ${kind} --config /dev/null > ${output}.new
                       COMMAND ${CMAKE_COMMAND} -E rename ${output}.new ${output}
                       DEPENDS lakepack VERBATIM)
    target_sources(manuals PRIVATE ${output})
    install(FILES ${output} DESTINATION ${destination} RENAME ${name})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manuals)
add_custom_target(manuals ALL)
install_generated(man lakepack.1 share/man/man1)
install_generated(bash lakepack share/bash-completion/completions)
install_generated(zsh _lakepack share/zsh/site-functions)
install_generated(fish lakepack.fish share/fish/vendor_completions.d)

install(TARGETS lakepack DESTINATION bin)
install(FILES LICENSE README.md DESTINATION share/doc/lakepack)
install(DIRECTORY docs DESTINATION share/doc/lakepack)
install(FILES packaging/lakepack.sysusers DESTINATION lib/sysusers.d RENAME lakepack.conf)
install(CODE "configure_file([[${CMAKE_CURRENT_LIST_DIR}/lakepack.service.in]]
                             [[${PROJECT_BINARY_DIR}/lakepack.service]] @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/lakepack.service DESTINATION lib/systemd/system)
