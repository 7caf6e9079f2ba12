#pragma once

#include "tests/simulator/programs/program.hpp"

namespace rondo::sim {

enum class Fault { none, deadlock, death };

/// One run of a random program, with random settings, in random conditions. All follow from the seed.
class Trial {
 public:
  Trial(std::uint64_t seed, Fault fault);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Program& program() const { return program_; }
  const Outcome& outcome() const { return outcome_; }
  /// Lists each way in which the run departed from the model.
  std::vector<std::string> errors() const;

 private:
  bool has_ended_rightly() const;

  Fault fault_;
  Program program_;
  Scenario scenario_;
  Outcome outcome_;
};

}  // namespace rondo::sim
