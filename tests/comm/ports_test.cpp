// The choice of a port, on made-up devices that Soft-RoCE cannot stand for.

#include "comm/verbs/ports.hpp"

#include <arpa/inet.h>

#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

struct MadeUpDevice {
  std::string name;
  bool is_ethernet = false;
  std::uint8_t speed = 32;
  std::uint8_t ports = 1;
  std::vector<std::uint16_t> partitions = {0xffff};
  ibv_device device = {};
};

std::vector<MadeUpDevice> made_up_devices;

const MadeUpDevice& device_of(ibv_context* context) { return *reinterpret_cast<MadeUpDevice*>(context); }

/// Each port's GID table has 128 entries, of which InfiniBand uses only the first.
comm::VerbsLibrary library_with(std::vector<MadeUpDevice> devices) {
  // The machine is made up too, so that no real device is nearer than another.
  setenv("HWLOC_SYNTHETIC", "core:2 pu:1", 1);
  made_up_devices = std::move(devices);
  comm::VerbsLibrary verbs;
  verbs.get_device_list = [](int* count) {
    static std::vector<ibv_device*> list;
    list.clear();
    for (MadeUpDevice& each : made_up_devices) {
      each.name.copy(each.device.name, sizeof each.device.name - 1);
      list.push_back(&each.device);
    }
    *count = static_cast<int>(list.size());
    return list.data();
  };
  verbs.free_device_list = [](ibv_device** /*list*/) {};
  verbs.open_device = [](ibv_device* device) {
    return reinterpret_cast<ibv_context*>(&*std::ranges::find(made_up_devices, device->name, &MadeUpDevice::name));
  };
  verbs.close_device = [](ibv_context* /*context*/) { return 0; };
  verbs.query_device = [](ibv_context* context, ibv_device_attr* limits) {
    limits->phys_port_cnt = device_of(context).ports;
    return 0;
  };
  verbs.query_port = [](ibv_context* context, std::uint8_t /*port*/, _compat_ibv_port_attr* result) {
    auto& port = *reinterpret_cast<ibv_port_attr*>(result);
    port.state = IBV_PORT_ACTIVE;
    port.link_layer = device_of(context).is_ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND;
    port.active_speed = device_of(context).speed;
    port.active_width = 2;
    port.gid_tbl_len = 128;
    port.pkey_tbl_len = static_cast<std::uint16_t>(device_of(context).partitions.size());
    return 0;
  };
  verbs.query_gid_table = [](ibv_context* /*context*/, ibv_gid_entry* entries, std::size_t count,
                             std::uint32_t /*flags*/, std::size_t /*entry_size*/) {
    for (std::uint32_t i = 0; i < count; ++i) {
      entries[i].gid.global = {htobe64(0xfe80ULL << 48), i % 128 == 0 ? 7U : 0U};
      entries[i].gid_index = i % 128;
      entries[i].port_num = i / 128 + 1;
    }
    return static_cast<ssize_t>(count);
  };
  verbs.query_pkey = [](ibv_context* context, std::uint8_t /*port*/, int index, __be16* key) {
    *key = htons(device_of(context).partitions.at(index));
    return 0;
  };
  return verbs;
}

comm::Port port_of(int local_rank, const comm::VerbsLibrary& verbs, const comm::RdmaSettings& settings = {}) {
  return choose_port(verbs, settings,
                     {.node = nullptr, .local_rank = local_rank, .local_ranks = 4, .cpus = {{"0", "0", "0", "0"}}});
}

TEST(Ports, OfInfinibandHaveOnlyTheGidsThatAreInUse) { EXPECT_EQ(port_of(0, library_with({{"ib"}})).gids.size(), 1); }

TEST(Ports, AreListedUpToTheLastNumberThatADeviceCanHave) {
  const std::vector<comm::Port> ports = find_ports(library_with({{.name = "irdma", .ports = 255}}));
  ASSERT_EQ(ports.size(), 255);
  EXPECT_EQ(ports.back().name(), "irdma:255");
}

TEST(Ports, OfOneNodeShareALinkLayerAndTheFastestOfItAreAllUsed) {
  const comm::VerbsLibrary verbs =
      library_with({{"eth", true}, {"ib0"}, {"fast_eth", true, 128}, {"ib1"}, {.name = "slow_ib", .speed = 4}});
  std::vector<std::string> chosen;
  for (const int rank : {0, 1, 2, 3}) chosen.push_back(port_of(rank, verbs).name());
  EXPECT_THAT(chosen, testing::UnorderedElementsAre("ib0:1", "ib0:1", "ib1:1", "ib1:1"));
}

TEST(Ports, AreThoseThatTheUserNames) {
  const comm::VerbsLibrary verbs = library_with({{"eth", true}, {.name = "ib", .ports = 2}});
  EXPECT_EQ(port_of(0, verbs, {.devices = {"eth", "absent"}}).name(), "eth:1");
  EXPECT_EQ(port_of(0, verbs, {.devices = {"ib:2"}}).name(), "ib:2");
  EXPECT_EQ(error_of([&] { port_of(0, verbs, {.devices = {"ib:3"}}); }),
            "--rdma-device names none of the ports eth:1, ib:1, ib:2");
}

TEST(Ports, BelongToTheUsersPartitionAndIfPossibleAsFullMembers) {
  const comm::VerbsLibrary verbs =
      library_with({{"outside"}, {.name = "inside", .partitions = {0xffff, 0x0005, 0x8005, 0x0006}}});
  EXPECT_EQ(port_of(0, verbs, {.partition_key = 0x0005}).name(), "inside:1");
  EXPECT_EQ(port_of(0, verbs, {.partition_key = 0x0005}).partition_index, 2);
  EXPECT_EQ(port_of(0, verbs, {.partition_key = 0x8006}).partition_index, 3);
  EXPECT_EQ(error_of([&] { port_of(0, verbs, {.partition_key = 7}); }),
            "the partition 0x0007 (--partition-key) does not hold outside:1, inside:1");
}

}  // namespace
}  // namespace rondo::test
