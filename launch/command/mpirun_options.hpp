#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "launch/options/options.hpp"

// Options that people bring along from mpirun and mpiexec, and what they mean here.

namespace rondo::launch {

/// An option as it was typed, then its values.
using MpirunOption = std::vector<std::string>;

bool is_mpirun_option(const std::string& word);
/// As in "-ppn".
std::vector<std::string> mpirun_option_names();

/// Takes such an option off the front of `words`, if they begin with one. It lacks values if the words run out.
std::optional<MpirunOption> take_mpirun_option(std::vector<std::string>& words);

struct TranslatedOptions {
  std::vector<Flag> flags;
  /// A line for each thing that was asked for and will not be done.
  std::vector<std::string> notices;
};

TranslatedOptions translate(std::span<const MpirunOption> mpirun_options);

bool may_differ_between_parts(const Option& option);
/// Whether an option of the command line is only for the program that it stands before, where `:` joins several.
bool is_for_one_part(const Flag& flag);

}  // namespace rondo::launch
