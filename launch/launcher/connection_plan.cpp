#include "launch/launcher/connection_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "comm/connect/connector.hpp"

namespace rondo::launch {
namespace {

/// Up to this many callers at once, a listener is not in danger, and most of a mesh would never be used.
constexpr std::int64_t harmless_callers = 128;

/// What keeps the node from holding its part of the mesh, if anything.
std::optional<std::string> find_shortage(const NodeShare& node, std::int64_t peers) {
  struct Need {
    std::int64_t amount;
    std::string_view what;
    std::int64_t limit;
    std::string_view setting;
  };
  const std::int64_t descriptors = comm::Connector::descriptors_for(peers);
  // Connections to different listeners may share a local port, and no listener is called by more than a node's ranks.
  const std::array needs = {
      Need{descriptors, "file descriptors for each rank", node.limits.descriptors, "the hard limit (ulimit -Hn)"},
      Need{descriptors * node.ranks, "open files", node.limits.descriptors_in_all, "fs.file-max"},
      Need{2 * node.ranks + 1, "local ports", node.limits.local_ports, "the width of net.ipv4.ip_local_port_range"},
      Need{1, "place in a listener's queue", node.limits.backlog, "net.core.somaxconn"}};
  for (const Need& need : needs) {
    if (need.amount <= need.limit) continue;
    return fmt::format("{} {} on {}, where {} is {}", need.amount, need.what, node.host, need.setting, need.limit);
  }
  return std::nullopt;
}

}  // namespace

std::optional<comm::RingPacing> plan_ring(std::span<const NodeShare> nodes, const Options& options) {
  if (options.preconnect == Preconnect::lazy) return std::nullopt;
  int size = 0;
  for (const NodeShare& node : nodes) size += node.ranks;

  bool wanted = false;
  std::int64_t window = comm::ConnectionManager::max_attempts;
  for (const NodeShare& node : nodes) {
    const int peers = size - (options.comm.transports.shm ? node.ranks : 1);
    const bool asked = options.preconnect == Preconnect::ring;
    wanted = wanted || peers > (asked ? 0 : std::min(node.limits.backlog, harmless_callers));
    window = std::min({window, node.limits.backlog, std::int64_t{std::max(1, options.connect_window / node.ranks)}});

    const std::optional<std::string> shortage = peers > 0 ? find_shortage(node, peers) : std::nullopt;
    if (shortage && !asked) return std::nullopt;
    if (!shortage) continue;
    throw InputError(
        fmt::format("connecting all {} ranks needs {}; raise it, or use --preconnect lazy", size, *shortage));
  }
  return wanted ? std::optional(comm::RingPacing{static_cast<int>(window), options.preconnect_barrier}) : std::nullopt;
}

bool needs_network(std::size_t hosts, int ranks_on_first, const Options& options) {
  return hosts > 1 || (!options.comm.transports.shm && ranks_on_first > 1);
}

void check_network_transports(const Options& options) {
  if (options.comm.transports.tcp || options.comm.transports.verbs) return;
  throw InputError("these ranks can reach each other only over the network, and --transport has neither tcp nor verbs");
}

void check_ports(const std::string& host, int ranks, bool has_launcher, comm::PortRange ports) {
  const int need = ranks + (has_launcher ? 1 : 0);
  const int count = ports.last - ports.first + 1;
  if (ports.first == 0 || need <= count) return;
  throw InputError(fmt::format("{} needs {} ports, one for each rank{}, and --ports {}-{} has {}", host, need,
                               has_launcher ? " and one for the launcher" : "", ports.first, ports.last, count));
}

}  // namespace rondo::launch
