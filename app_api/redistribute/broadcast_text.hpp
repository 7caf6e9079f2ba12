#pragma once

#include <string>

#include <rondo/communicator.hpp>

namespace rondo::job {

/// The root's `text`, on every rank.
inline std::string broadcast_text(const Communicator& world, std::string text, int root = 0) {
  std::size_t length = text.size();
  world.broadcast(length, root);
  text.resize(length);
  world.broadcast(text, root);
  return text;
}

}  // namespace rondo::job
