#pragma once

#include <map>
#include <string>
#include <string_view>

#include "launch/protocol/messages.hpp"
#include "topology/base/descriptor.hpp"

namespace rondo::launch {

/// What a job has read, kept in memory from attempt to attempt so that a retry reads the same.
class JobInputs {
 public:
  explicit JobInputs(bool may_retry = false) : may_retry_(may_retry) {}

  RetryAnswer answer(const RetryRequest& request);

  /// A pipe with the launcher's standard input, from where the last attempt stopped reading.
  Descriptor open_standard_input();
  void note_standard_input(std::string_view bytes);
  /// The next piece of what has been noted. It is empty at the end of that.
  std::string standard_input_at(std::size_t offset) const;

 private:
  struct Kept {
    std::string bytes;
    bool is_whole = false;
  };

  bool may_retry_;
  std::map<std::string, Kept> kept_;
  Descriptor pipe_;
  std::string standard_input_;
};

}  // namespace rondo::launch
