#pragma once

#include <span>
#include <string>
#include <vector>

#include "launch/scan/program_reports.hpp"

namespace rondo::launch {

/// The overrides of a scan, and every way to choose one value for each key. A key has several values if it is repeated,
/// or if it takes one value and is given a list with commas.
class Combinations {
 public:
  static constexpr std::size_t most = 10'000;

  Combinations(std::span<const std::string> arguments, const KeyTypes& types);

  std::size_t size() const { return size_; }
  /// The keys that have several values, in the order given. The last one changes fastest.
  std::vector<std::string> scanned_keys() const;
  /// A `key=value` for every key.
  std::vector<std::string> overrides(std::size_t index) const;

 private:
  struct Axis {
    std::string key;
    std::vector<std::string> overrides;
  };

  std::vector<Axis> axes_;
  std::size_t size_ = 1;
};

}  // namespace rondo::launch
