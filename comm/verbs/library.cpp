#include "comm/verbs/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <rondo/error.hpp>

namespace rondo::comm {

/// The library is never unloaded, since its providers do not expect that.
void* VerbsLibrary::load() {
  void* handle = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_GLOBAL);
  if (handle == nullptr) throw Error(fmt::format("cannot load libibverbs ({})", dlerror()));
  return handle;
}

/// This searches as the dynamic linker would, so that a preloaded library can stand in front.
void* VerbsLibrary::find(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr) throw Error(fmt::format("libibverbs lacks {}, which came with rdma-core 35", name));
  return function;
}

}  // namespace rondo::comm
