#include "comm/api/endpoint.hpp"

#include "comm/collectives/preconnect.hpp"
#include "comm/collectives/reductions.hpp"
#include "comm/connect/cluster_network.hpp"
#include "comm/wait/adaptive_waiter.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::comm {
namespace {

std::shared_ptr<Engine> engine_on(const std::shared_ptr<NodeMemory>& node, Connector& connector, ProcessId self,
                                  int processes, const Settings& settings) {
  auto waiter = std::make_unique<AdaptiveWaiter>(settings.wait, node->load(), self, topology::cpu_quota());
  auto network = std::make_unique<ClusterNetwork>(connector, *waiter, settings);
  return std::make_shared<Engine>(self, processes, settings, std::move(waiter), node, std::move(network));
}

}  // namespace

Endpoint::Endpoint(const std::shared_ptr<NodeMemory>& node, Connector& connector, ProcessId self, Group world,
                   int processes, const Settings& settings, HostMap hosts)
    : Endpoint(engine_on(node, connector, self, processes, settings), world, std::move(hosts)) {}

Endpoint::Endpoint(const std::shared_ptr<Engine>& engine, Group world, HostMap hosts)
    : world_(std::make_shared<Context>(engine, context_id(world.first, PredefinedContext::world), world,
                                       index_of(engine->self()) - index_of(world.first), std::move(hosts))) {}

void Endpoint::preconnect(const Communicator& ranks, const RingPacing& pacing,
                          const std::function<void(int, int)>& progress) {
  Collective collective(ranks.context_, Signature(CallKind::preconnect), Caller::current());
  collective.run(connect_ring(collective, pacing, progress));
}

void Endpoint::put_off_preconnect(const RingPacing& pacing, std::function<void(const Communicator&)> connect) const {
  engine().deferred_ring() = DeferredRing{pacing, {world_.context_->members()[0], world_.size()}, std::move(connect)};
}

Intercommunicator Endpoint::link_to_children(const Communicator& parents, Group children) const {
  return link(parents.context_->members().list().expand(), children, false, parents.rank());
}

Intercommunicator Endpoint::link_to_parents(const std::vector<ProcessId>& parents) const {
  return link(parents, {world_.context_->members()[0], world_.size()}, true, world_.rank());
}

Intercommunicator Endpoint::link(const std::vector<ProcessId>& parents, Group children, bool is_child, int rank) const {
  std::vector<ProcessId> both = parents;
  std::ranges::copy(children.members(), std::back_inserter(both));
  const Context& world = *world_.context_;
  const auto across = world.derive(context_id(children.first, PredefinedContext::across),
                                   is_child ? Members(parents) : Members(children), rank);
  return {across, across->size(),
          Communicator(world.derive(context_id(children.first, PredefinedContext::with_parents), both,
                                    is_child ? parents.size() + rank : rank))};
}

UnfinishedTransfers Endpoint::finalize(Caller caller) {
  Engine& engine = this->engine();
  const Signature signature(CallKind::finalize);
  // No rank starts a message from now on, so the sum falls to 0 as those under way arrive. That is usually at once.
  const Sum sum;
  for (std::uint32_t under_way = 1; under_way != 0;) {
    under_way = engine.messenger().message_balance_with({world_.context_->members()[0], world_.size()});
    Collective collective(world_.context_, signature, caller);
    collective.run(reduce(collective, under_way, ReceiveView(under_way).bytes, std::nullopt,
                          detail::Reduction::of<std::uint32_t>(sum)));
    // A round on a `CollectiveBuffer` may end without a single poll.
    if (under_way != 0) engine.poll();
  }
  // A rank that only sends in a collective returns without learning what the others did. Its message shows it here.
  if (const auto stray = engine.messenger().stray_collective_message()) {
    throw_mismatch(world_.rank(), signature, caller, stray->source, stray->signature);
  }

  Network& network = engine.router().network();
  network.close();
  engine.wait_until([&] { return network.drained(); },
                    [] { return WaitState{"the close of its connections", {UnblockCondition{}}}; });
  engine.wait_reporter().report_to(nullptr);
  return engine.messenger().cancel_unfinished();
}

}  // namespace rondo::comm
