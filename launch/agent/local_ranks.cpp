#include "launch/agent/local_ranks.hpp"

#include "launch/agent/limits.hpp"
#include "launch/remote/shipped_files.hpp"
#include "topology/machine/cgroups.hpp"

namespace rondo::launch {

LocalRanks::LocalRanks(asio::io_context& loop, AdoptedRanks adopted, WatchedRank::Report report)
    : loop_(loop),
      report_(std::move(report)),
      adopted_(std::move(adopted.links)),
      node_(adopted.memory ? comm::NodeMemory(std::move(adopted.memory)) : comm::NodeMemory()) {}

Capacity LocalRanks::capacity() const {
  Capacity capacity{hardware_.machine().slots(), read_socket_limits()};
  for (const auto& [rank, link] : adopted_) capacity.adopted.push_back(rank);
  return capacity;
}

void LocalRanks::admit(const Start& start) {
  const int count = static_cast<int>(start.ranks.size());
  check_ranks_on_node(ranks_.size() + count, topology::host_name());
  const Program program = as_shipped(start.program);
  const bool adopting = program.command.empty();
  const std::vector<topology::Binding> bindings = adopting ? std::vector<topology::Binding>(count) : reserve(start);
  const std::int64_t oom_kills = topology::oom_kills();

  for (int local = 0; local < count; ++local) {
    const int rank = start.ranks[local];
    const Welcome welcome{.world_info = start.world_info,
                          .rank = rank,
                          .local_rank = local,
                          .local_size = count,
                          .cores = bindings[local].threads,
                          .status = node_.allocate(sizeof(SharedRankStatus)),
                          .crash_latch = crash_latch_};
    if (adopting) load_.add(rank, cpus_of_peer(adopted_.at(rank)));
    RankProcess child = adopting ? RankProcess{.link = std::move(adopted_.at(rank))}
                                 : start_rank(program, welcome, bindings[local], hardware_, node_);
    ranks_.emplace_back(loop_, std::move(child), welcome, node_, oom_kills,
                        [this](const FromAgent& news) { note(news); });
    for (const ToRank& message : announcements_) ranks_.back().send(message);
  }
}

/// All are enrolled and counted before any starts, so that those already here stop spinning in time.
std::vector<topology::Binding> LocalRanks::reserve(const Start& start) {
  const topology::Machine machine = hardware_.machine();
  make_room_for_ranks(start.ranks.size(), machine.cores.size());
  const auto reservation = std::make_shared<topology::Reservation>(machine, start.ranks.size(), start.placement);
  for (auto binding = reservation->bindings().begin(); const int rank : start.ranks) {
    node_.add_process(static_cast<comm::ProcessId>(rank));
    load_.add(rank, topology::cpus_of(binding->allowed.empty() ? machine.cores : binding->allowed));
    reservations_[rank] = reservation;
    ++binding;
  }
  return reservation->bindings();
}

void LocalRanks::announce(const ToRank& message) {
  announcements_.push_back(message);
  for (WatchedRank& rank : ranks_) {
    if (rank.alive()) rank.send(message);
  }
}

void LocalRanks::dismiss_adopted(const JobExit& job_exit) {
  for (WatchedRank& rank : ranks_) {
    if (rank.pid() == 0) rank.send(job_exit);
  }
  const std::string frame = wire::encode(ToRank(job_exit));
  for (const auto& [rank, link] : adopted_) {
    if (link) std::ignore = send(link.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  }
}

void LocalRanks::note(const FromAgent& news) {
  // The cores are freed before the launcher hears: the user's next job may start at that moment.
  if (const auto* ended = std::get_if<RankEnded>(&news)) {
    load_.remove(ended->rank);
    if (reservations_.erase(ended->rank) > 0) node_.remove_process(static_cast<comm::ProcessId>(ended->rank));
  }
  report_(news);
}

}  // namespace rondo::launch
