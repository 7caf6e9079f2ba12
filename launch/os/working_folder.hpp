#pragma once

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// As the user's shell names it, links and all: on another host, an automounter's real path may not exist.
inline std::string working_folder() {
  const std::unique_ptr<char, void (*)(void*)> name(get_current_dir_name(), std::free);
  if (!name) throw_errno("find the current folder");
  return name.get();
}

}  // namespace rondo::launch
