# What a wheel holds in lakepack/_native: bin/lakepack, and lib/ and licenses/ from bundle.cmake.

# An RPATH, unlike a RUNPATH, also finds what the libraries need, so none has to be patched.
target_link_options(lakepack PRIVATE LINKER:--disable-new-dtags)
set_target_properties(lakepack PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS lakepack DESTINATION bin)
install(CODE "set(program [[$<TARGET_FILE:lakepack>]])")
install(SCRIPT packaging/bundle.cmake)
