#include "app_api/diagnostics/definition.hpp"

#include <rondo/error.hpp>

namespace rondo::detail {

Definition keep_definition(Checkpoint& checkpoint, const std::string& section, const std::string& text) {
  const std::string name = section + ".definition";
  if (!checkpoint.holds(name)) return Definition::absent;
  std::string kept = text;
  checkpoint.keep(name, kept);
  return kept == text ? Definition::same : Definition::changed;
}

void keep_axes(Checkpoint& checkpoint, const std::string& section, const std::string& text) {
  if (keep_definition(checkpoint, section, text) != Definition::changed) return;
  throw InputError("cannot resume: " + section +
                   " had other bins or points, and its earlier rows would not fit the new ones; give it another name");
}

}  // namespace rondo::detail
