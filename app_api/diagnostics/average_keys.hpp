#pragma once

#include <rondo/average.hpp>

namespace rondo::detail {

struct AverageKeys {
  Key<std::string> of{"average.*.of", "a list of fields, such as phi or NAME.density"};
  Key<std::int64_t> steps{"average.*.steps",
                          "a file covers the last so many steps before it; without it, all since the file before",
                          {.optional = true, .at_least = 1}};
  Key<std::int64_t> every{"average.*.every",
                          "the steps between files; without it, there is one at the end",
                          {.optional = true, .at_least = 1}};
  Key<std::int64_t> sample_every{
      "average.*.sample_every", "only every n-th step counts", {.fallback = "1", .at_least = 1}};
};

AverageSpec average_spec(const Parameters& parameters, const std::string& name);

}  // namespace rondo::detail
