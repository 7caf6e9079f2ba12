#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// The words of which host lists, hostfiles and allocations are made. `place` says where one was written, for errors.

namespace rondo::launch {

inline constexpr std::size_t max_hosts = 1 << 16;
inline constexpr int max_slots_per_host = 1 << 20;

/// Throws an `InputError` that gives the place, the word and then the reason.
[[noreturn]] void refuse_word(std::string_view place, std::string_view word, std::string_view reason);

/// Cuts at the commas and blanks that lie outside brackets. No item is empty.
std::vector<std::string_view> split_items(std::string_view list);

/// The names that one item of Slurm's grammar stands for, such as r[1-2]n[08-11,15].
std::vector<std::string> expand_ranges(std::string_view item, std::string_view place);

/// Names go into the command lines of ssh and srun, so any that could be taken for an option or shell syntax is
/// refused.
void check_name(std::string_view name, std::string_view place);

bool is_ipv6_address(std::string_view text);

/// Reads a number from 1 to `most`, which is a part of `word`. `meaning` is what it counts.
int parse_count(std::string_view digits, int most, std::string_view meaning, std::string_view word,
                std::string_view place);

}  // namespace rondo::launch
