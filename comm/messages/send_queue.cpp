#include "comm/messages/send_queue.hpp"

#include <algorithm>

namespace rondo::comm {

bool SendQueue::try_send(ProcessId to, Frame& frame) {
  const std::size_t longest =
      frame.header.kind == FrameKind::data ? router_.sizes(to).piece_bytes : Transport::max_payload;
  do {
    const std::size_t bytes = std::min(frame.payload.size(), longest);
    if (!router_.try_send(to, frame.header, frame.payload.first(bytes))) return false;
    frame.payload = frame.payload.subspan(bytes);
    frame.header.credits = 0;
  } while (!frame.payload.empty());
  if (frame.completes != nullptr) frame.completes->mark_done();
  return true;
}

[[gnu::noinline]] void SendQueue::keep(ProcessId to, const Frame& frame) { backlogs_[to].push_back(frame); }

[[gnu::noinline]] bool SendQueue::flush_backlogs() {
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
