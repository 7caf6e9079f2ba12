# Finds HDF5's header and its shared library, which is all that every installation has. Many lack hdf5.pc or a CMake
# package, and CMake's own FindHDF5 needs a C compiler and brings in an MPI.
# Users link the library found here, by its path, since HDF5 refuses to run with the header of another version.

function(rondo_find_hdf5)
  list(PREPEND CMAKE_PREFIX_PATH ${HDF5_ROOT} $ENV{HDF5_ROOT} $ENV{HDF5_DIR})
  pkg_check_modules(hdf5 QUIET hdf5>=1.10.7)
  # A module may do no more than put the tools on PATH.
  find_program(tool NAMES h5cc h5pcc h5dump NAMES_PER_DIR NO_CACHE)
  cmake_path(GET tool PARENT_PATH tools)
  find_path(RONDO_HDF5_INCLUDE_DIR hdf5.h HINTS ${hdf5_INCLUDE_DIRS} ${tools}/../include
            PATH_SUFFIXES hdf5/serial hdf5/openmpi hdf5/mpich)

  # The library lies as the header does: PREFIX/include/REST goes with PREFIX/lib/REST.
  if(RONDO_HDF5_INCLUDE_DIR MATCHES "^(.*)/include(/.*)?$")
    set(folders lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib)
    list(TRANSFORM folders PREPEND ${CMAKE_MATCH_1}/)
    list(TRANSFORM folders APPEND "${CMAKE_MATCH_2}")
  endif()
  find_library(RONDO_HDF5_LIBRARY libhdf5.so HINTS ${folders} ${hdf5_LIBRARY_DIRS} NO_DEFAULT_PATH)

  if(RONDO_HDF5_INCLUDE_DIR)
    file(STRINGS ${RONDO_HDF5_INCLUDE_DIR}/H5Ppublic.h is_new_enough REGEX H5Pset_file_locking)
  endif()
  if(NOT is_new_enough OR NOT RONDO_HDF5_LIBRARY)
    set(found "hdf5.h in ${RONDO_HDF5_INCLUDE_DIR}, and the library ${RONDO_HDF5_LIBRARY}")
    unset(RONDO_HDF5_INCLUDE_DIR CACHE)
    unset(RONDO_HDF5_LIBRARY CACHE)
    message(FATAL_ERROR "Rondo needs a shared HDF5 of version 1.10.7 or later, other than 1.12.0. It found ${found}. "
                        "Name an installation with -DHDF5_ROOT=FOLDER.")
  endif()
endfunction()

rondo_find_hdf5()
