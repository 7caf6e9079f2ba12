#pragma once

#include <optional>
#include <string>

namespace rondo::launch {

/// This version speaks no PMI.
inline bool step_has_pmi() { return false; }
inline std::optional<std::string> share_through_pmi(std::string_view /*text_of_task_0*/) { return std::nullopt; }

}  // namespace rondo::launch
