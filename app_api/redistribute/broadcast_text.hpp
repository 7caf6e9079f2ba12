#pragma once

#include <string>

#include <rondo/communicator.hpp>

namespace rondo::job {

/// Rank 0's `text`, on every rank.
inline std::string broadcast_text(const Communicator& world, std::string text) {
  std::size_t length = text.size();
  world.broadcast(length);
  text.resize(length);
  world.broadcast(text);
  return text;
}

}  // namespace rondo::job
