#include "app_api/diagnostics/average_keys.hpp"

#include <fmt/format.h>

namespace rondo::detail {

AverageSpec average_spec(const Parameters& parameters, const std::string& name) {
  const AverageKeys keys;
  const auto or_zero = [&](const Key<std::int64_t>& key) {
    return parameters.has(key.of(name)) ? parameters[key.of(name)] : 0;
  };
  AverageSpec spec{name, or_zero(keys.every), or_zero(keys.steps), or_zero(keys.sample_every)};
  if (spec.every > 0 && spec.steps > spec.every)
    parameters.refuse(keys.steps.of(name), fmt::format("there are only {} steps between two files", spec.every));
  if (const std::int64_t length = spec.steps > 0 ? spec.steps : spec.every; length > 0 && spec.sample_every > length)
    parameters.refuse(keys.sample_every.of(name), fmt::format("a file covers only {} steps", length));
  return spec;
}

}  // namespace rondo::detail
