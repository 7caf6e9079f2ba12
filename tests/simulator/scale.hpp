#pragma once

#include <cstdlib>
#include <string>

namespace rondo::sim {

/// A number that the environment may raise for a long run.
inline int from_environment(const char* variable, int usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : usual;
}

}  // namespace rondo::sim
