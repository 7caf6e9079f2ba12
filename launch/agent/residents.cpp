#include "launch/agent/residents.hpp"

#include "launch/agent/limits.hpp"
#include "launch/remote/cargo.hpp"
#include "topology/cgroups.hpp"

namespace rondo::launch {

Residents::Residents(asio::io_context& loop, Adoption adoption, WatchedRank::Report report)
    : loop_(loop),
      report_(std::move(report)),
      adopted_(std::move(adoption.links)),
      node_(adoption.memory ? comm::NodeMemory(std::move(adoption.memory)) : comm::NodeMemory()) {}

Capacity Residents::capacity() const {
  Capacity capacity{hardware_.machine().slots(), read_socket_limits()};
  for (const auto& [rank, link] : adopted_) capacity.adopted.push_back(rank);
  return capacity;
}

void Residents::admit(const Start& start) {
  const int count = static_cast<int>(start.ranks.size());
  check_ranks_on_node(ranks_.size() + count, topology::host_name());
  const Program program = as_shipped(start.program);
  const bool adopting = program.command.empty();
  const std::vector<topology::Seat> seats = adopting ? std::vector<topology::Seat>(count) : seat(start);
  const std::int64_t oom_kills = topology::oom_kills();

  for (int local = 0; local < count; ++local) {
    const int rank = start.ranks[local];
    const Welcome welcome{.cohort = start.cohort,
                          .rank = rank,
                          .local_rank = local,
                          .local_size = count,
                          .cores = seats[local].threads,
                          .status = node_.allocate(sizeof(RankStatus)),
                          .crash_latch = crash_latch_};
    if (adopting) census_.add(rank, cpus_of_peer(adopted_.at(rank)));
    Child child = adopting ? Child{.link = std::move(adopted_.at(rank))}
                           : start_rank(program, welcome, seats[local], hardware_, node_);
    ranks_.emplace_back(loop_, std::move(child), welcome, node_, oom_kills,
                        [this](const FromAgent& news) { note(news); });
    for (const ToRank& message : announcements_) ranks_.back().tell(message);
  }
}

/// All are enrolled and counted before any starts, so that those already here stop spinning in time.
std::vector<topology::Seat> Residents::seat(const Start& start) {
  const topology::Machine machine = hardware_.machine();
  make_room_for_ranks(start.ranks.size(), machine.cores.size());
  const auto reservation = std::make_shared<topology::Reservation>(machine, start.ranks.size(), start.placement);
  for (auto seat = reservation->seats().begin(); const int rank : start.ranks) {
    node_.enrol(static_cast<comm::ProcessId>(rank));
    census_.add(rank, topology::cpus_of(seat->allowed.empty() ? machine.cores : seat->allowed));
    reservations_[rank] = reservation;
    ++seat;
  }
  return reservation->seats();
}

void Residents::announce(const ToRank& message) {
  announcements_.push_back(message);
  for (WatchedRank& rank : ranks_) {
    if (rank.alive()) rank.tell(message);
  }
}

void Residents::dismiss_adopted(const Dismissal& dismissal) {
  for (WatchedRank& rank : ranks_) {
    if (rank.pid() == 0) rank.tell(dismissal);
  }
  const std::string frame = wire::encode(ToRank(dismissal));
  for (const auto& [rank, link] : adopted_) {
    if (link) std::ignore = send(link.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  }
}

void Residents::note(const FromAgent& news) {
  // The cores are freed before the launcher hears: the user's next job may start at that moment.
  if (const auto* ended = std::get_if<RankEnded>(&news)) {
    census_.remove(ended->rank);
    if (reservations_.erase(ended->rank) > 0) node_.dismiss(static_cast<comm::ProcessId>(ended->rank));
  }
  report_(news);
}

}  // namespace rondo::launch
