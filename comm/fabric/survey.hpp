#pragma once

#include <string>
#include <vector>

namespace rondo::comm {

struct FabricSurvey {
  /// It is empty if the library cannot be used.
  std::string version;
  std::string obstacle;
  /// The names of the domains that could serve, the best first.
  std::vector<std::string> domains;
  bool has_own_network = false;
};

/// It also exists in a build without the headers of libfabric.
FabricSurvey survey_fabric();

}  // namespace rondo::comm
