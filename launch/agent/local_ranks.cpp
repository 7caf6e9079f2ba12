#include "launch/agent/local_ranks.hpp"

#include <fmt/format.h>
#include <sched.h>

#include "launch/agent/limits.hpp"
#include "launch/remote/shipped_files.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::launch {
namespace {

Notice notice_of_shared_host(const Start& start, std::size_t cores) {
  std::string text =
      fmt::format("the job has {} of the {} cores of {}, so the rest are left to other jobs and no rank is bound",
                  *start.granted_cores, cores, topology::host_name());
  const topology::BindTo asked = start.placement.bind_to;
  if (asked != topology::BindTo::share && asked != topology::BindTo::none) text += "; --bind-to is ignored";
  const auto threads = std::ssize(start.ranks) * start.placement.cores_per_rank.value_or(0);
  if (threads > *start.granted_cores)
    text += fmt::format("; --cores-per-rank oversubscribes it with {} threads", threads);
  return {text, "shared host"};
}

}  // namespace
namespace {

/// The CPUs on which the process at the other end of a link may run.
std::vector<int> cpus_of_peer(const Descriptor& link) {
  cpu_set_t allowed{};
  sched_getaffinity(peer_of(link).pid, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

LocalRanks::LocalRanks(asio::io_context& loop, AdoptedRanks adopted, WatchedRank::Report report)
    : loop_(loop),
      report_(std::move(report)),
      adopted_(std::move(adopted.links)),
      memory_(adopted.memory ? comm::NodeMemory(std::move(adopted.memory)) : comm::NodeMemory()) {}

HostResources LocalRanks::capacity() const {
  HostResources capacity{hardware_.machine().slots(), read_socket_limits()};
  for (const auto& [rank, link] : adopted_) capacity.adopted.push_back(rank);
  return capacity;
}

void LocalRanks::start_world(const Start& start) {
  const int count = static_cast<int>(start.ranks.size());
  check_ranks_on_host(ranks_.size() + count, topology::host_name());
  std::vector<Program> programs = start.programs;
  std::ranges::transform(programs, programs.begin(), as_shipped);
  const bool adopting = programs[0].command.empty();
  const std::vector<topology::Binding> bindings = adopting ? std::vector<topology::Binding>(count) : reserve(start);
  if (adopting) {
    for (const int rank : start.ranks) load_.add(rank, cpus_of_peer(adopted_.at(rank)));
  }
  worlds_.push_back(start.ranks);
  const topology::RankCpus local_cpus = cpus_by_world();
  const std::int64_t oom_kills = topology::oom_kills();

  for (int local = 0; local < count; ++local) {
    const int rank = start.ranks[local];
    const int part = std::ranges::upper_bound(programs, rank - static_cast<int>(start.world_info.group.first), {},
                                              &Program::first_rank) -
                     programs.begin() - 1;
    const RankInfo info{.world_info = start.world_info,
                        .rank = rank,
                        .local_rank = local,
                        .local_size = count,
                        .cores = bindings[local].threads,
                        .part = part,
                        .local_cpus = local_cpus,
                        .status = memory_.allocate(sizeof(SharedRankStatus)),
                        .crash_latch = crash_latch_};
    RankProcess child = adopting ? RankProcess{.link = std::move(adopted_.at(rank))}
                                 : start_rank(programs[part], info, bindings[local], hardware_, memory_);
    ranks_.emplace_back(loop_, std::move(child), info, memory_, oom_kills,
                        [this](const FromAgent& message) { on_rank_message(message); });
    for (const ToRank& message : broadcasts_) ranks_.back().send(message);
  }
}

/// All new ranks are counted before any starts, so that the ranks already here stop spinning in time.
std::vector<topology::Binding> LocalRanks::reserve(const Start& start) {
  topology::Machine machine = hardware_.machine();
  machine.granted = start.granted_cores;
  // No reservation shows what earlier worlds use of a shared host.
  if (machine.is_shared()) {
    for (const WatchedRank& rank : ranks_) *machine.granted -= rank.alive() ? rank.cores() : 0;
    machine.granted = std::max(1, *machine.granted);
  }
  make_room_for_ranks(start.ranks.size(), machine.cores.size());
  if (machine.is_shared()) report_(notice_of_shared_host(start, machine.cores.size()));
  const auto reservation = std::make_shared<topology::Reservation>(machine, start.ranks.size(), start.placement);
  for (auto binding = reservation->bindings().begin(); const int rank : start.ranks) {
    memory_.add_process(static_cast<comm::ProcessId>(rank));
    load_.add(rank, topology::cpus_of(binding->allowed.empty() ? machine.cores : binding->allowed));
    reservations_[rank] = reservation;
    ++binding;
  }
  return reservation->bindings();
}

topology::RankCpus LocalRanks::cpus_by_world() const {
  topology::RankCpus cpus;
  for (const std::vector<int>& world : worlds_) {
    std::vector<std::string> lists;
    for (const int rank : world) {
      if (load_.cpus().contains(rank)) lists.push_back(topology::format_ranges(load_.cpus().at(rank)));
    }
    if (!lists.empty()) cpus.push_back(std::move(lists));
  }
  return cpus;
}

void LocalRanks::broadcast(const ToRank& message) {
  broadcasts_.push_back(message);
  for (WatchedRank& rank : ranks_) {
    if (rank.alive()) rank.send(message);
  }
}

void LocalRanks::send_exit_to_adopted(const JobExit& job_exit) {
  for (WatchedRank& rank : ranks_) {
    if (rank.pid() == 0) rank.send(job_exit);
  }
  const std::string frame = wire::encode(ToRank(job_exit));
  for (const auto& [rank, link] : adopted_) {
    if (link) std::ignore = send(link.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  }
}

void LocalRanks::on_rank_message(const FromAgent& message) {
  // The cores are freed before the launcher is told, since the user's next job may start at that moment.
  if (const auto* ended = std::get_if<RankEnded>(&message)) {
    load_.remove(ended->rank);
    reservations_.erase(ended->rank);
  }
  report_(message);
}

}  // namespace rondo::launch
