#pragma once

namespace rondo::detail {

/// The way in which a redistribution or a transform runs. Backward swaps its input and its output.
enum class Direction { forward, backward };

}  // namespace rondo::detail
