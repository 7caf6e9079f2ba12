#pragma once

#include <optional>

#include "topology/descriptor.hpp"

namespace rondo::launch {

inline Descriptor call_launcher(std::string_view /*ticket*/, std::optional<int> /*node*/ = {}) {
  throw InputError("this version runs jobs on one host only");
}

}  // namespace rondo::launch
