#include "comm/fabric/survey.hpp"

#include "comm/fabric/domains.hpp"
#include "comm/fabric/signal_guard.hpp"

namespace rondo::comm {

FabricSurvey survey_fabric() {
  FabricSurvey survey;
  try {
    const SignalGuard guard;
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

}  // namespace rondo::comm
