#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <utility>
#include <vector>

namespace rondo::sim {

/// Draws that depend on the seed alone. The standard fixes its engines, but not its distributions or shuffles.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From 0 up to 1.
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return probability > 0 && fraction() < probability; }
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  /// Both included.
  int between(int least, int most) { return least + below(most - least + 1); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  std::mt19937_64 engine_;
};

/// A time that is usually short, and now and then longer than it takes to suspect a deadlock.
struct Delay {
  double mean_seconds = 0;
  double stall_chance = 0;
  double longest_stall_seconds = 3;

  double draw(Random& random) const {
    const double longest = random.chance(stall_chance) ? longest_stall_seconds : 2 * mean_seconds;
    return longest * random.fraction();
  }
};

}  // namespace rondo::sim
