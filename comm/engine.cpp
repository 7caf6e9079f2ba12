#include "comm/engine.hpp"

#include "comm/collectives/collective.hpp"

namespace rondo::comm {

Engine::Engine(ProcessId self, std::size_t processes, const Settings& settings, std::unique_ptr<Waiter> waiter,
               std::unique_ptr<Transport> transport)
    : self_(self),
      waiter_(std::move(waiter)),
      transport_(std::move(transport)),
      messenger_(self, processes, settings, *transport_, pool_) {}

bool Engine::progress() {
  bool happened = messenger().progress();
  for (Collective* collective : collectives_) {
    if (collective->advance()) happened = true;
  }
  if (happened) std::erase_if(collectives_, [](const Collective* collective) { return collective->done(); });
  return happened;
}

bool Engine::sleep_unless_progress() {
  if (!transport_->announce_sleep()) {
    waiter_->give_way();
    return false;
  }
  for (const Collective* collective : collectives_) {
    if (Board* board = collective->board()) board->ask_to_be_woken();
  }
  // What happens after the announcements wakes this process, and this look finds what happened before them.
  const bool happened = progress();
  if (!happened) waiter_->sleep();
  transport_->announce_waking();
  return happened;
}

void Operation::abandon() noexcept {
  engine_.fail(std::make_exception_ptr(
      Error("this rank cannot communicate any more: an earlier exception left one of its transfers unfinished")));
}

}  // namespace rondo::comm
