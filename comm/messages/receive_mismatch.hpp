#pragma once

#include <rondo/error.hpp>
#include <rondo/request.hpp>

namespace rondo::comm {

/// A message that was too long for its receive, or of another type. It is dropped, and the rank can go on.
class ReceiveMismatch : public Error {
 public:
  ReceiveMismatch(const std::string& text, Status dropped, bool was_too_long)
      : Error(text), message(dropped), too_long(was_too_long) {}

  Status message;
  bool too_long;
};

}  // namespace rondo::comm
