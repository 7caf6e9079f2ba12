#pragma once

#include <string>
#include <vector>

namespace rondo::comm {

/// What a process had left undone when it finalised.
struct UnfinishedTransfers {
  std::vector<std::string> messages;
  std::vector<std::string> requests;
};

}  // namespace rondo::comm
