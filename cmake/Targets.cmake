# How every Rondo target is compiled.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# An installed program finds libraries outside the system's folders, on every host and with no module loaded.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Parsing Kokkos, Boost and GoogleTest is most of the cost of a source file, for clang-tidy too, so sources are
# compiled in batches. File-local names must therefore be unique within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

# Not `native`: the machine that builds is often newer than some that run.
if(RONDO_FRAMEWORK AND NOT DEFINED RONDO_ARCH)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs([[int main() { return !__builtin_cpu_supports("x86-64-v3"); }]] RONDO_HAS_X86_64_V3)
  if(RONDO_HAS_X86_64_V3)
    set(RONDO_ARCH x86-64-v3)
  endif()
  set(RONDO_ARCH "${RONDO_ARCH}" CACHE STRING "Value for -march=, such as native; empty for the compiler's default")
endif()

function(rondo_compile target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Private headers are named from the root, as in "comm/engine/engine.hpp".
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set(working_folder ${CMAKE_CURRENT_BINARY_DIR})
  if(CMAKE_GENERATOR MATCHES Ninja)
    set(working_folder ${CMAKE_BINARY_DIR})
  endif()
  # -g1 keeps the line tables that crash reports read. Files are named relative to the checkout, and addr2line
  # puts the compiler's working folder before such a name.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow $<$<CONFIG:Release>:-g1>
                         -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-prefix-map=${working_folder}=.)
  # g++ takes a source file in a batch for a header, and warns of file-local types in it.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Without the first two, a loop with a square root or a guarded division does not vectorise. Neither changes a result.
  # Without the third, a compiler may fuse a product and a sum in a loop's vector body and not in its remainder. A value
  # would then depend on where its rank's share begins.
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=off)
  get_target_property(type ${target} TYPE)
  if(type MATCHES LIBRARY)
    # Users may link it into a shared library. Calls within it are still direct, and inlined.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()
  if(RONDO_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(RONDO_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PRIVATE -fsanitize=${RONDO_SANITIZE})
  endif()
  if(RONDO_SANITIZE MATCHES thread)
    # ThreadSanitizer does not follow fences. Rondo has none, and Asio's only repeat what its locks do.
    target_compile_definitions(${target} PRIVATE BOOST_ASIO_DISABLE_FENCED_BLOCK)
  endif()
endfunction()

# rondo_library(NAME SOURCE... [INSTALL_HEADERS_IN folder]) makes the static library Rondo::NAME, whose public headers
# are in ./include.
function(rondo_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" INSTALL_HEADERS_IN "")
  if(NOT arg_INSTALL_HEADERS_IN)
    set(arg_INSTALL_HEADERS_IN include)
  endif()
  add_library(rondo_${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  add_library(Rondo::${name} ALIAS rondo_${name})
  target_include_directories(rondo_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${arg_INSTALL_HEADERS_IN}>)
  rondo_compile(rondo_${name})
  set_target_properties(rondo_${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  rondo_install_library(${name})
  rondo_install(DIRECTORY include/ DESTINATION ${arg_INSTALL_HEADERS_IN})
endfunction()

# rondo_program(NAME SOURCES ... LIBRARIES ...) makes bin/NAME.
function(rondo_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  rondo_compile(${name})
endfunction()

# rondo_example(NAME SOURCES ... LIBRARIES ...) is a program that is installed where `rondo run` finds it. That is not
# bin/, since other software has such names too: groff has a `pic`.
function(rondo_example name)
  rondo_program(${name} ${ARGN})
  rondo_install(TARGETS ${name} DESTINATION libexec/rondo)
endfunction()
