#include "comm/verbs/ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "topology/base/descriptor.hpp"

namespace rondo::comm {
namespace {

std::vector<Gid> read_gids(const VerbsLibrary& verbs, const Port& port) {
  std::vector<ibv_gid_entry> entries(std::size_t{port.limits.phys_port_cnt} * port.attributes.gid_tbl_len);
  const ssize_t count = verbs.query_gid_table(port.context.get(), entries.data(), entries.size(), 0, sizeof entries[0]);
  std::vector<Gid> gids;
  for (const ibv_gid_entry& entry : std::span(entries).first(std::max<ssize_t>(count, 0))) {
    // An address handle has one byte for the index.
    if (entry.port_num != port.number || entry.gid_index > std::numeric_limits<std::uint8_t>::max()) continue;
    static_assert(static_cast<int>(Gid::Kind::roce_v2) == IBV_GID_TYPE_ROCE_V2);
    gids.push_back({std::to_array(entry.gid.raw), static_cast<std::uint8_t>(entry.gid_index),
                    static_cast<Gid::Kind>(entry.gid_type)});
  }
  sort_by_preference(gids);
  return gids;
}

/// The result serves only to compare ports. A lane's speed is a flag that grows with it; widths are flags in no order.
int rate_of(const Port& port) {
  constexpr std::array lanes_by_flag = {1, 4, 8, 12, 2};
  const std::size_t flag = std::countr_zero(port.attributes.active_width);
  return port.attributes.active_speed * (flag < lanes_by_flag.size() ? lanes_by_flag[flag] : 1);
}

}  // namespace

std::vector<Port> find_ports(const VerbsLibrary& verbs) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list(verbs.get_device_list(&count),
                                                                  verbs.free_device_list);
  std::vector<Port> ports;
  std::string refusal;
  for (ibv_device* device : std::span(list.get(), list ? count : 0)) {
    // iWARP connects only through librdmacm.
    if (device->transport_type != IBV_TRANSPORT_IB) continue;
    ibv_context* context = verbs.open_device(device);
    if (context == nullptr) {
      refusal = fmt::format("cannot open {}: {}", device->name, std::generic_category().message(errno));
      continue;
    }
    Port port{.context = {context, verbs.close_device}, .device = device->name, .gids = {}};
    verbs.query_device(context, &port.limits);
    for (; port.number <= port.limits.phys_port_cnt; ++port.number) {
      verbs.query_port(context, port.number, reinterpret_cast<_compat_ibv_port_attr*>(&port.attributes));
      port.gids = read_gids(verbs, port);
      ports.push_back(port);
    }
  }
  if (ports.empty() && !refusal.empty()) throw Error(refusal);
  return ports;
}

Port choose_port(const VerbsLibrary& verbs, const topology::RankCpus& cpus, int local_rank) {
  std::vector<Port> ports = find_ports(verbs);
  if (ports.empty()) throw Error("there is no RDMA device");
  if (std::ranges::none_of(ports, &Port::is_usable)) {
    const ibv_port_state state = ports[0].attributes.state;
    throw Error(
        fmt::format("the port {} {}", ports[0].name(),
                    state == IBV_PORT_ACTIVE ? "has no address" : fmt::format("is {}", verbs.port_state_str(state))));
  }
  std::erase_if(ports, [](const Port& port) { return !port.is_usable(); });
  // A slower port is usually on another network, such as the one for management.
  const int fastest = rate_of(std::ranges::max(ports, {}, rate_of));
  std::erase_if(ports, [&](const Port& port) { return rate_of(port) < fastest; });

  std::vector<std::string> devices(ports.size());
  std::ranges::transform(ports, devices.begin(), &Port::device);
  return ports[topology::choose_device(devices, cpus, local_rank)];
}

}  // namespace rondo::comm
