#include "launch/launcher/connection_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "comm/connect/connector.hpp"

namespace rondo::launch {
namespace {

/// A listener copes with this many connects at once. With no more peers, connecting all pairs ahead is wasted.
constexpr std::int64_t harmless_connects = 128;

/// What keeps the host from connecting each of its ranks to that many peers, if anything.
std::optional<std::string> find_shortage(const HostShare& share, std::int64_t peers) {
  struct Need {
    std::int64_t amount;
    std::string_view what;
    std::int64_t limit;
    std::string_view setting;
  };
  const std::int64_t descriptors = comm::Connector::descriptors_for(peers);
  const std::array needs = {
      Need{descriptors, "file descriptors for each rank", share.limits.descriptors, "the hard limit (ulimit -Hn)"},
      Need{descriptors * share.ranks, "open files", share.limits.descriptors_in_all, "fs.file-max"},
      Need{comm::Connector::local_ports_for(share.ranks), "local ports", share.limits.local_ports,
           "the width of net.ipv4.ip_local_port_range"},
      Need{1, "place in a listener's queue", share.limits.backlog, "net.core.somaxconn"}};
  for (const Need& need : needs) {
    if (need.amount <= need.limit) continue;
    return fmt::format("{} {} on {}, where {} is {}", need.amount, need.what, share.host, need.setting, need.limit);
  }
  return std::nullopt;
}

}  // namespace

std::optional<comm::RingPacing> plan_ring(std::span<const HostShare> shares, const Options& options) {
  if (options.preconnect == Preconnect::lazy) return std::nullopt;
  int size = 0;
  for (const HostShare& share : shares) size += share.ranks;

  const bool asked = options.preconnect == Preconnect::ring;
  bool wanted = false;
  std::int64_t harmless = harmless_connects;
  std::int64_t window = comm::ConnectionManager::max_attempts;
  for (const HostShare& share : shares) {
    const int peers = size - (options.comm.transports.shm ? share.ranks : 1);
    harmless = std::min(harmless, share.limits.backlog);
    wanted = wanted || peers > (asked ? 0 : std::min(share.limits.backlog, harmless_connects));
    window = std::min({window, share.limits.backlog, std::int64_t{std::max(1, options.connect_window / share.ranks)}});

    const std::optional<std::string> shortage = peers > 0 ? find_shortage(share, peers) : std::nullopt;
    if (shortage && !asked) return std::nullopt;
    if (!shortage) continue;
    throw InputError(
        fmt::format("connecting all {} ranks needs {}; raise it, or use --preconnect lazy", size, *shortage));
  }
  if (!wanted) return std::nullopt;
  return comm::RingPacing{static_cast<int>(window), options.preconnect_barrier,
                          asked ? std::nullopt : std::optional(static_cast<int>(harmless))};
}

bool needs_network(std::size_t hosts, int ranks_on_first, const Options& options) {
  return hosts > 1 || (!options.comm.transports.shm && ranks_on_first > 1);
}

void check_listeners(const std::string& host, int ranks, bool has_launcher, const Options& options) {
  if (const comm::Transports allowed = options.comm.transports; !allowed.tcp && !allowed.verbs && !allowed.fabric) {
    throw InputError(
        "these ranks can reach each other only over the network, and --transport has neither tcp nor verbs nor fabric");
  }
  const comm::PortRange ports = options.comm.ports;
  const int need = ranks + (has_launcher ? 1 : 0);
  const int count = ports.last - ports.first + 1;
  if (ports.first == 0 || need <= count) return;
  throw InputError(fmt::format("{} needs {} ports, one for each rank{}, and --ports {}-{} has {}", host, need,
                               has_launcher ? " and one for the launcher" : "", ports.first, ports.last, count));
}

}  // namespace rondo::launch
