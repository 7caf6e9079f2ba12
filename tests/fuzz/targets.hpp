#pragma once

#include <stdexcept>
#include <string_view>

#include <rondo/error.hpp>

/// Each takes any bytes. It may refuse them as the product would, and any exception that it lets out is a finding.
namespace rondo::fuzz {

void frames(std::string_view input);
void control_messages(std::string_view input);
void listener(std::string_view input);
void caller(std::string_view input);
void hostfile(std::string_view input);
void node_list(std::string_view input);
void deck(std::string_view input);

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// Tells whether `read` took its input.
template <class Refusal = InputError>
bool accepts(auto read) {
  try {
    read();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace rondo::fuzz
