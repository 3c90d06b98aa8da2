# What `cmake --install` puts in place, and the Debian package of the same.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(made "${CMAKE_CURRENT_BINARY_DIR}/install")

# ---- The command and the library ----

set_property(TARGET ponder PROPERTY INTERFACE_INCLUDE_DIRECTORIES
             "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
install(TARGETS ponder_command)
install(TARGETS ponder EXPORT ponder INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES include/ponder.h TYPE INCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/ponder")
install(EXPORT ponder NAMESPACE ponder:: FILE ponder-config.cmake DESTINATION "${package_folder}")
write_basic_package_version_file("${made}/ponder-config-version.cmake"
                                 COMPATIBILITY SameMinorVersion)
install(FILES "${made}/ponder-config-version.cmake" DESTINATION "${package_folder}")

# The paths start from the file's own folder, so that it is right under any prefix.
file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(CONFIGURE OUTPUT "${made}/ponder.pc" @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@to_headers@

Name: ponder
Description: Makes a small language model search before it answers
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lponder
]])
install(FILES "${made}/ponder.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# ---- The man page and the completions, which the command writes ----

add_custom_target(manual ALL)
function(install_manual format name folder)
    add_custom_command(
        OUTPUT "${made}/${name}"
        COMMAND ponder_command manual ${format} > "${made}/${name}.new"
        COMMAND "${CMAKE_COMMAND}" -E rename "${made}/${name}.new" "${made}/${name}"
        DEPENDS ponder_command
        VERBATIM)
    target_sources(manual PRIVATE "${made}/${name}")
    install(FILES "${made}/${name}" DESTINATION "${folder}")
endfunction()
install_manual(man ponder.1 "${CMAKE_INSTALL_MANDIR}/man1")
install_manual(bash ponder "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install_manual(zsh _ponder "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
install_manual(fish ponder.fish "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d")

# ---- The docs and the licences ----

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

# The command holds a copy of KaTeX and its fonts, so it may not be handed on without their terms.
find_file(KATEX_LICENCE NAMES copyright LICENSE
          HINTS "${KATEX_DIR}" "${KATEX_DIR}/../../doc/libjs-katex" NO_DEFAULT_PATH
          DOC "The full licence text of the KaTeX in KATEX_DIR")
if(KATEX_LICENCE)
    file(READ LICENSE our_terms)
    file(READ "${KATEX_LICENCE}" katex_terms)
    file(CONFIGURE OUTPUT "${made}/copyright" @ONLY CONTENT [[
ponder

@our_terms@

The ponder command, and every web page that it writes, includes KaTeX and its
fonts (https://katex.org). The library does not. These are KaTeX's terms:

@katex_terms@]])
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE "${KATEX_LICENCE}")
    install(FILES "${made}/copyright" TYPE DOC)
else()
    install(CODE [[message(FATAL_ERROR "KaTeX's licence was not found, and must be installed with "
                           "the command. Name its file with -DKATEX_LICENCE=FILE.")]])
endif()

# ---- The Debian package ----

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The ponder authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "make a small language model search before it answers")
set(CPACK_PACKAGE_DESCRIPTION
    "ponder solves maths problems and answers questions from your own documents,
on an engine of its own or through any model server. This package holds the
command, the C library and its header.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/install_debian.cmake")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# Models come over HTTPS, and pdftotext reads PDF files.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS poppler-utils)
include(CPack)
