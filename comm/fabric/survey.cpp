#include "comm/fabric/survey.hpp"

#include "comm/fabric/domains.hpp"

namespace rondo::comm {

FabricSurvey survey_fabric() {
  FabricSurvey survey;
  try {
    const FabricLibrary library;
    survey.version = fmt::format("{}.{}", FI_MAJOR(library.version()), FI_MINOR(library.version()));
    for (const FabricDomain& domain : find_domains(library)) {
      survey.domains.push_back(domain.name());
      if (domain.has_own_network()) survey.has_own_network = true;
    }
  } catch (const Error& error) {
    survey.obstacle = error.what();
  }
  return survey;
}

void preload_fabric() noexcept {
  try {
    std::ignore = FabricLibrary();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): opening the device gives the reason
  }
}

}  // namespace rondo::comm
