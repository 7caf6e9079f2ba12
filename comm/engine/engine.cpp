#include "comm/engine/engine.hpp"

#include "comm/collectives/collective.hpp"

namespace rondo::comm {

Engine::Engine(ProcessId self, std::size_t processes, const Settings& settings, std::unique_ptr<Waiter> waiter,
               std::shared_ptr<NodeMemory> node, std::unique_ptr<Network> network)
    : self_(self),
      waiter_(std::move(waiter)),
      router_(std::move(node), self, *waiter_, settings.transports.shm, std::move(network)),
      messenger_(self, processes, settings, router_, pool_) {}

bool Engine::progress(Polling polling) {
  bool happened = messenger().progress(polling);
  for (Collective* collective : collectives_) {
    if (collective->advance()) happened = true;
  }
  if (happened && !collectives_.empty())
    std::erase_if(collectives_, [](const Collective* collective) { return collective->done(); });
  return happened;
}

void Engine::block_on(const Operation& operation, Caller caller) {
  wait_until([&] { return operation.done(); }, [&] { return operation.wait_state().at(caller); });
}

bool Engine::sleep_unless_progress() {
  if (!router_.shm().announce_sleep()) {
    waiter_->give_way();
    return false;
  }
  router_.network().announce_sleep();
  for (const Collective* collective : collectives_) {
    if (CollectiveBuffer* board = collective->board()) board->ask_to_be_woken();
  }
  // What happens after the announcements wakes this process, and this look finds what happened before them.
  const bool happened = progress(Polling::thorough);
  if (!happened) waiter_->sleep();
  router_.shm().announce_waking();
  return happened;
}

void Engine::add_background_releases(WaitState& wait_state) const {
  for (const Collective* collective : collectives_) {
    for (UnblockCondition& release : collective->wait_state().unblock_conditions) {
      if (std::ranges::count(wait_state.unblock_conditions, release) == 0)
        wait_state.unblock_conditions.push_back(std::move(release));
    }
  }
}

void Operation::abandon() noexcept {
  engine_.fail(std::make_exception_ptr(
      Error("this rank cannot communicate any more: an earlier exception left one of its transfers unfinished")));
  // The buffer is about to be freed.
  engine_.router().shm().abort_transfers();
  engine_.router().network().abort_transfers();
}

}  // namespace rondo::comm
