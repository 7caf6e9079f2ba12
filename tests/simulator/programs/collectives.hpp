#pragma once

#include <span>

#include "tests/simulator/programs/program.hpp"

namespace rondo::sim {

/// A collective call, and a sequential model of it. Every rank's input has the same length, which the rank count
/// divides.
struct CollectiveKind {
  std::string_view name;
  Words (*call)(const Communicator& communicator, const Words& input, int root);
  Words (*model)(std::span<const Words> inputs, int rank, int root);
};

std::span<const CollectiveKind> collective_kinds();

}  // namespace rondo::sim
