#pragma once

#include "tests/simulator/programs/program.hpp"

namespace rondo::sim {

enum class Flaw { none, deadlock, death };

/// One run of a random program, with random settings, in random weather. All follow from the seed.
class Trial {
 public:
  Trial(std::uint64_t seed, Flaw flaw);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Program& program() const { return program_; }
  const Outcome& outcome() const { return outcome_; }
  /// All in which the run departed from the model.
  std::vector<std::string> faults() const;

 private:
  bool has_ended_rightly() const;

  Flaw flaw_;
  Program program_;
  Scenario scenario_;
  Outcome outcome_;
};

}  // namespace rondo::sim
