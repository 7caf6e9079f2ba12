#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "comm/base/process_list.hpp"
#include "comm/protocol/frame.hpp"

namespace rondo::comm {

/// A blocked process can go on once all, or any, of these processes act.
struct UnblockCondition {
  enum class Needs : std::uint8_t { all, any };

  /// `all` with an empty list means that no other process is needed, as while a connection is being made.
  Needs needs = Needs::all;
  ProcessList processes = {};

  auto operator<=>(const UnblockCondition&) const = default;
};

/// What a process has been waiting for, in one blocking call, while nothing at all happened to it.
struct WaitState {
  /// Identifies the collective call that a process is in.
  struct CollectiveId {
    ContextId context{};
    std::uint32_t sequence = 0;
    Signature signature;
  };

  /// It reads like "receive from rank 1 with tag 5 at main.cpp:12". Ranks go by the numbers of their processes.
  std::string call;
  std::vector<UnblockCondition> unblock_conditions = {};
  std::optional<CollectiveId> collective = std::nullopt;
  /// These describe messages that the process holds, and that the call almost matches.
  std::vector<std::string> near_misses = {};
  /// A call from C lacks its line until `look_up_line`. That is left to the agent, which pays once for all its ranks.
  CallAddress call_address = {};

  /// Adds one of several operations, the first of which to complete ends the call. Only a few are spelt out.
  void add_alternative(const WaitState& other) {
    constexpr std::size_t spelt_out = 4;
    if (unblock_conditions.size() < spelt_out) {
      call += " [" + other.call + "]";
      near_misses.insert(near_misses.end(), other.near_misses.begin(), other.near_misses.end());
    } else if (!call.ends_with("...")) {
      call += " ...";
    }
    unblock_conditions.insert(unblock_conditions.end(), other.unblock_conditions.begin(),
                              other.unblock_conditions.end());
  }

  WaitState at(Caller caller) && {
    if (caller.return_address() != nullptr) {
      call_address = locate_call(caller.return_address());
    } else {
      call += " at " + describe_call_site(caller);
    }
    return std::move(*this);
  }

  void look_up_line() {
    if (!call_address.object.empty()) call += " at " + describe_call_site(std::exchange(call_address, {}));
  }
};

/// Asks processes whether they are still blocked, and for their counts of the frames between them.
struct WaitQuery {
  std::uint64_t number = 0;
  /// The processes that are asked, in rising order.
  ProcessList suspects;
};

/// What a blocked process says of itself, just after a poll that found nothing.
struct WaitReport {
  ProcessId process{};
  /// The epoch stays the same for as long as nothing happens to the process.
  std::uint64_t epoch = 0;
  WaitState wait_state;
  /// The number of the query that this report answers, or 0.
  std::uint64_t query = 0;
  /// The frames that the process has sent to that query's suspects, less those that it has handled from them.
  std::uint32_t balance = 0;
};

/// Is told of a process's long waits. All calls come from the thread that waits.
class WaitObserver {
 public:
  virtual ~WaitObserver() = default;

  virtual void blocked(const WaitReport& report) = 0;
  virtual void resumed() = 0;
  /// Returns the latest query that has not been taken. Whoever receives one must wake the process.
  virtual std::optional<WaitQuery> take_query() = 0;
};

}  // namespace rondo::comm
