#include "launch/doctor/probes.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>

#include <rondo/runtime.hpp>

#include "comm/api/internals.hpp"
#include "launch/doctor/probe_jobs.hpp"
#include "launch/os/working_folder.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch::doctor {
namespace {

/// What a rank cannot learn from its job.
struct ProbeRequest {
  bool wants_vitals = false;
  std::string folder;
  comm::InterfaceFilter interfaces;
  static auto fields(auto& self) { return std::tie(self.wants_vitals, self.folder, self.interfaces); }
};

/// Marks the result among whatever else a rank's libraries print.
constexpr std::string_view result_mark = "rondo-result ";

std::string to_word(const auto& value) {
  std::string bytes;
  wire::write(bytes, value);
  return boost::algorithm::hex(bytes);
}

template <class T>
T from_word(const std::string& word) {
  const std::string bytes = boost::algorithm::unhex(word);
  std::string_view unread = bytes;
  T value;
  wire::read(unread, value);
  return value;
}

/// Only rank 0's result counts.
Link time_link(const Communicator& pair) {
  using Clock = std::chrono::steady_clock;
  // A path that loses full-sized packets carries short messages well.
  std::vector<char> long_message(1 << 20);
  for (const int root : {0, 1}) pair.broadcast(long_message, root);

  const auto deadline = Clock::now() + std::chrono::milliseconds(200);
  std::vector<std::chrono::duration<double>> round_trips;
  for (bool again = true; again;) {
    const auto start = Clock::now();
    again = round_trips.size() < 10 || (round_trips.size() < 2000 && start < deadline);
    if (pair.rank() == 0) pair.send(again, 1);
    pair.receive(again, 1 - pair.rank());
    if (pair.rank() == 1) pair.send(again, 0);
    round_trips.emplace_back(Clock::now() - start);
  }
  std::ranges::sort(round_trips);
  return {std::string(comm::Internals::transport_to(pair, 1 - pair.rank())),
          round_trips[round_trips.size() / 2].count() / 2};
}

/// The user's options decide how hosts are reached. Those that shape a job do not apply.
ProbeJob trial_on(std::vector<Host> hosts, Options options) {
  const bool one_node = hosts.size() == 1;
  options.ranks = 2;
  for (Host& host : hosts) host.slots = host.max_slots = one_node ? 2 : 1;
  options.hosts = std::move(hosts);
  options.placement = {};
  options.placement.bind_to = topology::BindTo::none;
  options.preconnect = Preconnect::lazy;
  options.tag_output = false;
  // A missing folder is one finding, and must not stand in the way of the others.
  options.folder = "/";
  if (one_node) options.comm.transports = {};
  options.timeout_seconds = options.timeout_seconds.value_or(
      options.start_timeout_seconds + options.comm.connect_timeout_seconds + options.comm.host_timeout_seconds);
  const ProbeRequest errand{one_node, working_folder(), options.interfaces};
  return {{std::filesystem::read_symlink("/proc/self/exe"), "doctor-rank", to_word(errand)}, std::move(options)};
}

/// Each launcher takes a port here, and so may one rank.
std::size_t probes_at_once(comm::PortRange ports) {
  constexpr int most = 16;
  return ports.first == 0 ? most : std::clamp(ports.last - ports.first, 1, most);
}

template <class Result>
std::vector<Probed<Result>> probe_each(std::span<const std::vector<Host>> groups, Options options) {
  options.hosts = options.excluded_hosts = {};
  std::vector<ProbeJob> trials;
  for (const std::vector<Host>& hosts : groups) trials.push_back(trial_on(hosts, options));

  std::vector<Probed<Result>> probed;
  for (const auto& [succeeded, out, err] : run_probe_jobs(trials, probes_at_once(options.comm.ports))) {
    probed.push_back({groups[probed.size()], std::nullopt, err});
    const std::size_t mark = out.find(result_mark);
    if (!succeeded || mark == std::string::npos) continue;
    const std::size_t word = mark + result_mark.size();
    probed.back().result = from_word<Result>(out.substr(word, out.find('\n', word) - word));
  }
  return probed;
}

}  // namespace

std::vector<Probed<HostFacts>> probe_nodes(std::span<const Host> hosts, const Options& options) {
  std::vector<std::vector<Host>> singles;
  for (const Host& host : hosts) singles.push_back({host});
  return probe_each<HostFacts>(singles, options);
}

std::vector<Probed<Link>> probe_ring(std::span<const Host> hosts, const Options& options) {
  // No host is timed twice at once: the even links go first, then the odd ones, then the one that closes the ring.
  std::array<std::vector<std::vector<Host>>, 3> rounds;
  for (std::size_t i = 0; i + 1 < hosts.size(); ++i) rounds[i % 2].push_back({hosts[i], hosts[i + 1]});
  if (hosts.size() > 1) rounds[2].push_back({hosts.back(), hosts.front()});

  std::vector<Probed<Link>> links;
  for (const auto& pairs : rounds) std::ranges::move(probe_each<Link>(pairs, options), std::back_inserter(links));
  return links;
}

int run_probe(std::span<const std::string> arguments) {
  if (arguments.size() != 1) throw InputError("these ranks are started by `rondo doctor`");
  return run_rank([errand = from_word<ProbeRequest>(arguments[0])](Runtime& runtime) {
    const Communicator& pair = runtime.world();
    const std::string result = errand.wants_vitals ? to_word(gather_host_facts(pair, errand.folder, errand.interfaces))
                                                   : to_word(time_link(pair));
    if (pair.rank() == 0) fmt::print("{}{}\n", result_mark, result);
  });
}

}  // namespace rondo::launch::doctor
