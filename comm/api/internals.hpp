#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <rondo/communicator.hpp>

#include "comm/protocol/frame.hpp"

namespace rondo::comm {

/// What Rondo's other layers may do with communicators and requests, and its users may not.
struct Internals {
  static Context& context_of(const Communicator& communicator) { return *communicator.context_; }
  static std::vector<ProcessId> processes_of(const Communicator& communicator);
  static ProcessId process_of(const Communicator& communicator, int rank);
  /// Returns "shm", "tcp", "verbs" or "fabric", for a rank with which this one has exchanged a message.
  static std::string_view transport_to(const Communicator& communicator, int rank);

  /// All ranks call this before each talks to nearly every other. If the job has put off its ring and the communicator
  /// is large, the first call runs the ring on it. Any other call sends nothing.
  static void connect_all_pairs(const Communicator& ranks);

  /// Each wait of this process calls `task` once it is overdue, until an empty one takes its place. The task may start
  /// and test requests, and must return true if it has. The wait then begins again, and is not reported.
  static void on_long_wait(const Communicator& any, std::function<bool()> task);

  // These make communicators without a collective. `any` is one that this process has already.

  static ContextId new_context_id(const Communicator& any);
  /// Every one of `members`, which include this process, must give the same new id.
  static Communicator assemble(const Communicator& any, ContextId id, const std::vector<ProcessId>& members);
  /// Returns a communicator of the same ranks, whose messages the program cannot receive. It needs no collective.
  static Communicator internal_duplicate_of(const Communicator& communicator);
  /// Returns a communicator of `members`, who are the first or the second of the two groups that make up `whole`.
  static Communicator part_of(const Communicator& whole, const std::vector<ProcessId>& members);

  /// Answers as `Request::test` does, but makes no progress.
  static bool is_done(const Request& request);

  // These reduce elements whose type is known only at run time.

  static constexpr auto allreduce = &Communicator::allreduce_erased;
  static constexpr auto start_allreduce = &Communicator::start_allreduce_erased;
  static constexpr auto start_reduce = &Communicator::start_reduce_erased;
  static constexpr auto start_reduce_scatter = &Communicator::start_reduce_scatter_erased;
  static constexpr auto start_scan = &Communicator::start_scan_erased;
};

}  // namespace rondo::comm
