#pragma once

#include <cstdint>
#include <string>

#include <rondo/key.hpp>

namespace rondo::job {

/// The keys of the clock and the results, which every simulation has.
struct JobKeys {
  Key<bool> reproducible{
      "reproducible", "whether to give the same bits on any number of ranks and threads", {.fallback = "false"}};
  Key<double> dt{"time.dt", "the length of a step, in s", {.above = 0}};
  Key<std::int64_t> steps{
      "time.steps", "the number of steps; give this or time.end", {.optional = true, .at_least = 0}};
  Key<double> end{"time.end",
                  "the time at which the run stops, in s; with time.steps too, whichever comes first ends it",
                  {.optional = true, .at_least = 0}};
  Key<std::string> directory{"output.directory",
                             "the results folder; without it, the deck's name, its physics overrides and .out",
                             {.optional = true}};
  Key<std::int64_t> history_every{
      "output.history_every", "the steps between rows of history.csv", {.fallback = "1", .at_least = 1}};
};

inline const JobKeys job_keys;

}  // namespace rondo::job
