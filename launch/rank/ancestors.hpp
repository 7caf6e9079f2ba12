#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace rondo::launch {

/// Where some variables got the values that this process has.
struct VariableOrigin {
  /// How many ancestors in a row were started with those values.
  int age = 0;
  /// The name of the next ancestor, which has set them or passed them on from elsewhere. It is empty if that is hidden.
  std::string setter;
};

/// A process that `sets_afresh` knows by its name is the setter even if it has the same values itself.
VariableOrigin origin_of(std::span<const char* const> variables,
                         const std::function<bool(std::string_view)>& sets_afresh);

}  // namespace rondo::launch
