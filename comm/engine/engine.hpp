#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <unordered_map>
#include <vector>

#include "comm/base/pool.hpp"
#include "comm/base/settings.hpp"
#include "comm/engine/wait_reporter.hpp"
#include "comm/messages/messenger.hpp"
#include "comm/messages/router.hpp"
#include "comm/wait/waiter.hpp"

namespace rondo::comm {

class Collective;
class Context;

/// All the communication state of one process. It advances every operation under way, and holds the one loop in which
/// any call blocks.
class Engine {
 public:
  /// `processes` are those of the job now. `self` is enrolled in `node`.
  Engine(ProcessId self, std::size_t processes, const Settings& settings, std::unique_ptr<Waiter> waiter,
         std::shared_ptr<NodeMemory> node, std::unique_ptr<Network> network);

  ProcessId self() const { return self_; }
  Pool& pool() { return pool_; }
  Waiter& waiter() { return *waiter_; }
  WaitReporter& witness() { return witness_; }
  Router& router() { return router_; }
  Messenger& messenger() {
    if (failure_) std::rethrow_exception(failure_);
    return messenger_;
  }

  ContextId new_context_id() { return context_id(self_, ++last_context_number_); }

  /// Advances the collective from now on, until it is done.
  void adopt(Collective& collective) { collectives_.push_back(&collective); }

  /// Advances everything once, for a caller that must not block.
  void poll() {
    if (!progress(Polling::thorough)) waiter_->give_way();
  }

  /// Tells whether anything happened.
  bool progress(Polling polling);

  /// `done` may depend only on what the engine itself changes. `describe` gives a `WaitState` if the wait gets long.
  template <class Done, class Describe>
  void wait_until(Done done, Describe describe) {
    Lingered lingered = Lingered::spinning;
    for (std::uint64_t idle_polls = 0; !done();) {
      bool happened = progress(lingered == Lingered::spinning ? Polling::quick : Polling::thorough);
      if (!happened) {
        lingered = waiter_->linger(idle_polls);
        const bool has_time = lingered != Lingered::spinning || idle_polls % 1024 == 1023;
        happened = (has_time && waiter_->is_overdue() && witness_.attend(describe)) ||
                   (lingered == Lingered::long_enough && sleep_unless_progress());
      }
      if (happened) witness_.note_progress();
      idle_polls = happened ? 0 : idle_polls + 1;
    }
  }

  /// A template so that the result of a send or receive takes no virtual call.
  template <std::derived_from<Operation> Kind>
  Status wait_for(const Kind& operation, Caller caller) {
    if (!operation.done()) block_on(operation, caller);
    return operation.result();
  }

  /// A collective that advances inside a blocking call may release others, whatever that call waits for.
  void add_background_releases(WaitState& wait_state) const;

  /// The communicators of this process, for reports.
  std::unordered_map<ContextId, const Context*>& contexts() { return contexts_; }

  /// Makes every later call throw the first such failure.
  void fail(const std::exception_ptr& failure) noexcept {
    if (!failure_) failure_ = failure;
  }

 private:
  void block_on(const Operation& operation, Caller caller);
  /// Tells whether anything happened instead.
  bool sleep_unless_progress();

  ProcessId self_;
  Pool pool_;
  std::unique_ptr<Waiter> waiter_;
  Router router_;
  Messenger messenger_;
  std::vector<Collective*> collectives_;
  std::uint32_t last_context_number_ = static_cast<std::uint32_t>(PredefinedContext::last);
  std::exception_ptr failure_;
  std::unordered_map<ContextId, const Context*> contexts_;
  WaitReporter witness_{*this};
};

}  // namespace rondo::comm
