#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "comm/collectives/collective.hpp"

// The steps by messages from which the algorithms are made.

namespace rondo::comm {

using Transfers = std::vector<Transfer>;

/// Memory that an algorithm uses for a while. It stays in place when this object moves.
class Scratch {
 public:
  Scratch() = default;
  Scratch(Collective& c, std::size_t bytes) : storage_(pool_of(c).scratch(bytes)), size_(bytes) {}
  /// Makes room for a list that leaders pass on. Unless the hosts have their ranks in blocks, such a list grows with
  /// the job, and so its memory is not kept for the next call.
  static Scratch for_list(Collective& c, std::size_t bytes) {
    Scratch list;
    list.storage_ = c.hierarchy().is_in_blocks() ? pool_of(c).scratch(bytes) : pool_of(c).bytes(bytes);
    list.size_ = bytes;
    return list;
  }

  Bytes bytes() const { return {storage_.get(), size_}; }

 private:
  Pool::Bytes storage_;
  std::size_t size_ = 0;
};

Task finish_all(Collective& c, const Transfers& transfers);
Task send_to(Collective& c, ConstBytes data, int to);
Task receive_from(Collective& c, Bytes data, int from);
/// Receives a message of any length.
Task receive_new(Collective& c, Scratch& message, int from);
/// Sends to the rank `distance` places on, and receives from the rank as far the other way.
Task send_and_receive(Collective& c, ConstBytes outgoing, Bytes incoming, int distance, Subtag subtag = Subtag::main);

[[noreturn]] void throw_size_mismatch(const Collective& c, std::size_t expected, int from, std::size_t sent);
/// Copies what a rank has for itself, if anything.
void keep_own_part(const Collective& c, std::optional<ConstBytes> outgoing, std::optional<Bytes> incoming);

inline constexpr std::size_t widest_window = 32;

/// The leaders of `team` send each other the optional parts `outgoing(host)`, and fill `incoming(host)`. However many
/// they are, each has at `most` so many transfers under way in either direction.
template <class Out, class In>
Task exchange(Collective& c, const Hierarchy& team, const Out& outgoing, const In& incoming,
              std::size_t most = widest_window) {
  keep_own_part(c, outgoing(team.host()), incoming(team.host()));

  // Every rank works through the distances in the same order, so the oldest transfer in any window can complete.
  struct Pair {
    Transfer receive;
    Transfer send;
  };
  std::array<Pair, widest_window> window;
  const int width = std::min<int>(std::clamp<std::size_t>(most, 1, widest_window), team.hosts());
  for (int distance = 1; distance < team.hosts() + width; ++distance) {
    Pair& pair = window[distance % width];
    co_await c.finish(pair.receive);
    co_await c.finish(pair.send);
    if (distance >= team.hosts()) continue;
    const int from = team.host_at(-distance);
    const int to = team.host_at(distance);
    if (const std::optional<Bytes> part = incoming(from)) pair.receive = c.receive(*part, team.leader_of(from));
    if (const std::optional<ConstBytes> part = outgoing(to)) pair.send = c.send(*part, team.leader_of(to));
  }
}

}  // namespace rondo::comm
