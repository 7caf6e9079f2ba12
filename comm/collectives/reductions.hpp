#pragma once

#include <optional>

#include "comm/collectives/partials.hpp"
#include "comm/collectives/parts.hpp"

namespace rondo::comm {

/// Gives the result to `root` or, without one, to every rank. `out` may be `in`.
Task reduce(Collective& c, SendView in, Bytes out, std::optional<int> root, Reduction combine);
/// `mine` may overlap `in`.
Task reduce_scatter(Collective& c, Outgoing in, std::size_t element_size, Bytes mine, Reduction combine);

/// Returns the bytes of a buffer that fall to one of several who share out its elements.
inline Block slice_of(std::size_t bytes, std::size_t element_size, int part, int parts) {
  const auto start = [&](int at) { return bytes / element_size * at / parts * element_size; };
  return {start(part), start(part + 1) - start(part)};
}

}  // namespace rondo::comm
