#pragma once

#include <span>
#include <string>
#include <vector>

namespace rondo::launch {

/// The local command that runs `remote` on a host through `tmrsh`, which passes on neither input nor output.
///
/// Both go through a private folder inside the working folder, which the host must share. The input must be text, and
/// is removed before `remote` starts. The output is printed when `remote` has ended.
std::vector<std::string> pbs_tmrsh_command(std::span<const std::string> tmrsh, const std::string& host,
                                           std::span<const std::string> remote);

}  // namespace rondo::launch
