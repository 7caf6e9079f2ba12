#include "comm/endpoint.hpp"

#include "comm/collectives/movement.hpp"
#include "comm/shm/shm_transport.hpp"
#include "comm/wait/adaptive_waiter.hpp"
#include "topology/cpu_quota.hpp"

namespace rondo::comm {
namespace {

std::shared_ptr<Engine> engine_on(const std::shared_ptr<NodeMemory>& node, ProcessId self, int size,
                                  const Settings& settings) {
  auto waiter = std::make_unique<AdaptiveWaiter>(settings.wait, node->load(), self, topology::cpu_quota());
  auto transport = std::make_unique<ShmTransport>(node, self, *waiter);
  return std::make_shared<Engine>(self, size, settings, std::move(waiter), std::move(transport));
}

std::shared_ptr<Context> world_of(const std::shared_ptr<Engine>& engine, int size) {
  std::vector<ProcessId> members(size);
  for (int rank = 0; rank < size; ++rank) members[rank] = static_cast<ProcessId>(rank);
  return std::make_shared<Context>(engine, ContextId{}, std::move(members), index_of(engine->self()));
}

}  // namespace

Endpoint::Endpoint(const std::shared_ptr<NodeMemory>& node, ProcessId self, int size, const Settings& settings)
    : Endpoint(engine_on(node, self, size, settings), size) {}

Endpoint::Endpoint(const std::shared_ptr<Engine>& engine, int size)
    : context_(world_of(engine, size)), world_(context_) {}

double Endpoint::seconds_waited() const { return context_->engine().waiter().seconds_waited(); }

void Endpoint::finalize(Caller caller) {
  const Signature signature(Call::finalize);
  Collective collective(context_, signature, caller);
  collective.run(barrier(collective));
  // A rank that only sends in a collective returns without learning what the others did. Its message shows it here.
  if (const auto stray = context_->engine().messenger().stray_collective_message()) {
    throw_mismatch(world_.rank(), signature, caller, stray->source, stray->signature);
  }
}

}  // namespace rondo::comm
