# The Debian package, which `cpack` makes in the build folder.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME rondo)
set(CPACK_PACKAGE_CONTACT "The Rondo maintainers")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PortableBuild.cmake)
set(CPACK_RONDO_SOURCE_DIR ${PROJECT_SOURCE_DIR})
set(CPACK_RONDO_BINARY_DIR ${PROJECT_BINARY_DIR})

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The rondo command, the libraries to build a simulation on, examples and the manual.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded only by a job that has use for them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "elfutils, ibverbs-providers, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfabric1, libpmix2")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
    WORLD_READ WORLD_EXECUTE)

# With the package alone, `rondo new`, the build of what it writes and `rondo plot` all work.
execute_process(COMMAND bash -c [[source scripts/packages.sh && echo "${link_packages[*]} ${plot_packages[*]}"]]
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE " " ", " CPACK_DEBIAN_PACKAGE_DEPENDS "${packages}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.sh)

set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
