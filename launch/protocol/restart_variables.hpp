#pragma once

/// How the launcher tells a simulation that it goes on from an earlier run.
namespace rondo::launch {

inline constexpr const char* restart_variable = "RONDO_RESTART";
/// The seconds that earlier attempts have used, which count towards the wall-time limit.
inline constexpr const char* elapsed_variable = "RONDO_ELAPSED";

}  // namespace rondo::launch
