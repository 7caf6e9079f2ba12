# Lets find_package(Rondo) find an installation, or this build folder.

include(CMakePackageConfigHelpers)
set(config_folder ${PROJECT_BINARY_DIR}/lib/cmake/Rondo)

cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST dependency_prefixes)
list(PREPEND dependency_prefixes ${CMAKE_PREFIX_PATH})
configure_file(cmake/RondoConfig.cmake.in ${config_folder}/RondoConfig.cmake @ONLY)
configure_file(cmake/Dependencies.cmake ${config_folder}/RondoDependencies.cmake COPYONLY)
write_basic_package_version_file(${config_folder}/RondoConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
export(EXPORT RondoTargets NAMESPACE Rondo:: FILE ${config_folder}/RondoTargets.cmake)

install(FILES ${config_folder}/RondoConfig.cmake ${config_folder}/RondoConfigVersion.cmake
              ${config_folder}/RondoDependencies.cmake DESTINATION lib/cmake/Rondo)
install(EXPORT RondoTargets NAMESPACE Rondo:: DESTINATION lib/cmake/Rondo)
