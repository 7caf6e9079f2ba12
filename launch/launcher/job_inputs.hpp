#pragma once

#include <map>
#include <string>

#include "launch/protocol/messages.hpp"

namespace rondo::launch {

/// What a job has read, kept in memory from attempt to attempt so that a retry reads the same.
struct JobInputs {
  struct SavedBytes {
    /// The next piece for a message. It is empty at the end of the bytes.
    std::string piece_at(std::size_t offset) const {
      return offset < bytes.size() ? bytes.substr(offset, bytes_per_piece) : "";
    }

    std::string bytes;
    bool is_whole = false;
  };

  RetryAnswer answer(const RetryRequest& request) {
    SavedBytes& kept = by_name[request.name];
    if (!request.keeps) return {request.rank, kept.is_whole, kept.is_whole ? kept.piece_at(request.offset) : ""};
    if (request.offset == 0) kept.bytes.clear();
    kept.bytes += request.bytes;
    kept.is_whole = request.bytes.empty();
    return {request.rank};
  }

  std::map<std::string, SavedBytes> by_name;
  /// What has been read of the launcher's standard input, and a pipe that delivers the rest.
  SavedBytes standard_input;
  Descriptor standard_input_pipe;
};

}  // namespace rondo::launch
