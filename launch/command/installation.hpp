#pragma once

#include <filesystem>

namespace rondo::launch {

/// The folder whose bin/ holds this `rondo`: an installation, wherever it has been moved, or a build folder.
inline std::filesystem::path installation() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace rondo::launch
