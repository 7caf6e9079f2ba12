#include "comm/messages/outbox.hpp"

#include <algorithm>

namespace rondo::comm {
namespace {

/// Short enough for the receiver to copy one piece out while the sender copies the next ones in.
constexpr std::size_t piece_bytes = 16 << 10;

}  // namespace

bool Outbox::try_send(ProcessId to, Frame& frame) {
  const std::size_t longest = frame.header.kind == FrameKind::data ? piece_bytes : Transport::max_payload;
  do {
    const std::size_t bytes = std::min(frame.payload.size(), longest);
    if (!transport_.try_send(to, frame.header, frame.payload.first(bytes))) return false;
    frame.payload = frame.payload.subspan(bytes);
    frame.header.credits = 0;
  } while (!frame.payload.empty());
  if (frame.completes != nullptr) frame.completes->mark_done();
  return true;
}

bool Outbox::flush_backlogs() {
  bool moved = false;
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [to, frames] = *entry;
    const std::size_t unsent = frames.front().payload.size();
    for (; !frames.empty() && try_send(to, frames.front()); frames.pop_front()) moved = true;
    moved = moved || frames.front().payload.size() < unsent;
    entry = frames.empty() ? backlogs_.erase(entry) : std::next(entry);
  }
  return moved;
}

}  // namespace rondo::comm
