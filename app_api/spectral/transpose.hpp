#pragma once

#include <array>
#include <vector>

#include "app_api/redistribute/mailbag.hpp"
#include "app_api/spectral/line_kind.hpp"

namespace rondo::detail {

/// Patches that cover a box between them.
template <class Real>
using PatchList = std::vector<PatchOf<Real>>;

/// The data between two passes of a transform, and their way from one sharing-out to another. They lie packed for
/// their messages, and the passes read and write them there, so nothing is copied just to pack or unpack it.
template <class Real>
class Transpose {
 public:
  /// One box of each kind for each rank.
  Transpose(Communicator ranks, std::span<const Box> before, std::span<const Box> after, int width);

  /// Must come before the rest.
  void make_room(std::size_t arrays);
  /// Where one array of the batch lies before it travels in that direction, and afterwards.
  PatchList<Real> departures(Direction direction, std::size_t array) const {
    return patch_list(sender(direction), array);
  }
  PatchList<Real> arrivals(Direction direction, std::size_t array) const {
    return patch_list(receiver(direction), array);
  }
  /// Collective.
  void run(Direction direction) const;

 private:
  const Mailbag& sender(Direction direction) const { return direction == Direction::forward ? before_ : after_; }
  const Mailbag& receiver(Direction direction) const { return direction == Direction::forward ? after_ : before_; }
  PatchList<Real> patch_list(const Mailbag& mailbag, std::size_t array) const;

  Communicator ranks_;
  int width_;
  Mailbag before_;
  Mailbag after_;
  /// What stays on this rank.
  Box kept_;
  Storage<Real> kept_values_;
};

}  // namespace rondo::detail
