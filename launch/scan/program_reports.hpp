#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// What a scan learns from the text that a simulation prints. The launcher links no simulation, and the two have the
// same version.

namespace rondo::launch {

/// The types of a simulation's keys, from its --help.
class KeyTypes {
 public:
  /// Knows only the constants.
  KeyTypes() = default;
  static KeyTypes of_program(const std::string& program);

  /// False for a vector, for an unknown key, and for text, which the program may read as a list.
  bool takes_one_value(const std::string& key) const;
  bool is_file(const std::string& key) const { return type_of(key) == "file"; }

 private:
  explicit KeyTypes(const std::string& help);

  struct Declaration {
    /// With a * in place of each name that a deck chooses.
    std::string pattern;
    std::string type;
  };

  std::string_view type_of(const std::string& key) const;

  std::vector<Declaration> declarations_;
};

/// What a `rondo check` that passed has printed.
struct CheckReport {
  explicit CheckReport(const std::string& text);

  /// As seen from the folder in which the ranks start.
  std::filesystem::path results;
  /// It is 0 if the program gives no estimate.
  double memory_bytes = 0;
  /// Whether a restart would have nothing left to do, and whether it would have nothing to go on from.
  bool has_finished;
  bool starts_afresh;
};

/// The report of a job's failure, which ends its output. Without one, it is the last line.
std::string_view failure_in(std::string_view output);

/// Returns the cause in the failure of a restart, on one line. It leaves out what holds only for a restart.
std::string why_not_resumed(std::string_view failure);

}  // namespace rondo::launch
