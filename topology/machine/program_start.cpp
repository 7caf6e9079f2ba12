// A shared library must not have this section, so it is an object of its own, which only programs ask for by name.

#include "topology/machine/affinity.hpp"

extern "C" [[gnu::section(".preinit_array"), gnu::used]] constexpr auto* rondo_before_libraries_start =
    &rondo::topology::note_inherited_cpus;
