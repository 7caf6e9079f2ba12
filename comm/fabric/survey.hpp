#pragma once

#include <string>
#include <vector>

// These need none of libfabric's headers, and exist also in a build without them.

namespace rondo::comm {

struct FabricSurvey {
  /// It is empty if the library cannot be used.
  std::string version;
  std::string obstacle;
  /// The names of the domains that could serve, the best first.
  std::vector<std::string> domains;
  bool has_own_network = false;
};

FabricSurvey survey_fabric();

/// Loads libfabric if it is there. That changes the handlers of signals for a moment, so it is best done before the
/// process has a second thread.
void preload_fabric() noexcept;

}  // namespace rondo::comm
