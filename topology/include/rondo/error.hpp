#pragma once

#include <stdexcept>

namespace rondo {

/// A failure whose message is for the user: what failed, where, with which numbers, and what to do next.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in a deck, the command line or the environment. It ends the job with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace rondo
