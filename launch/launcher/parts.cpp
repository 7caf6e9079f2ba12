#include "launch/launcher/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include <rondo/error.hpp>

namespace rondo::launch {
namespace {

/// Finds the hosts of ranks, and counts what each host has been given.
class SlotTable {
 public:
  /// Some of a host's slots.
  struct Offer {
    std::size_t host;
    int slots;
  };

  SlotTable(std::span<const Host> hosts, std::span<const int> cores, Options options)
      : hosts_(hosts), options_(std::move(options)), taken_(hosts.size()) {
    options_.ranks.reset();
    options_.ranks_may_shrink = false;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      slots_.push_back(std::ssize(assign_ranks(hosts.subspan(i, 1), cores.subspan(i, 1), options_).ranks[0]));
      names_.add(hosts[i], "the list of hosts");
    }
  }

  /// The slots of the hosts that a part names, or else of all.
  std::vector<Offer> slots_of(const Part& part) const {
    std::vector<Offer> offers;
    for (std::size_t host = 0; part.hosts.empty() && host < hosts_.size(); ++host)
      offers.push_back({host, slots_[host]});
    HostSet own;
    for (const Host& host : part.hosts) own.add(host, "command line");
    for (const Host& host : own.hosts()) {
      if (excluded_.find(host.name) != nullptr) continue;
      const Host* known = names_.find(host.name);
      if (known == nullptr) throw InputError(fmt::format("command line: {} is not one of the job's hosts", host.name));
      const std::size_t index = known - names_.hosts().data();
      const int most = slots_[index];
      offers.push_back({index, options_.ranks_per_host ? most : std::min(host.slots.value_or(most), most)});
    }
    if (offers.empty()) throw InputError(fmt::format("the hostfile excludes every host of {}", part.command[0]));
    return offers;
  }

  /// The slots that are left, or all if none is.
  std::vector<Offer> free_slots() const {
    std::vector<Offer> offers;
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      if (taken_[host] < slots_[host]) offers.push_back({host, slots_[host] - taken_[host]});
    }
    return offers.empty() ? slots_of({}) : offers;
  }

  /// Returns the host of each of `count` more ranks. With `in_rounds`, those that do not fit go round the hosts again.
  std::vector<std::size_t> take(std::span<const Offer> offers, int count, bool in_rounds) {
    std::vector<Host> offered;
    for (const Offer& offer : offers) offered.push_back({"", offer.slots, hosts_[offer.host].max_slots});
    std::vector<std::size_t> host_of(count);
    const std::int64_t round = in_rounds ? total_of(offers) : count;
    const std::vector<int> cores(offers.size(), 1);
    for (std::int64_t first = 0; first < count; first += round) {
      options_.ranks = std::min(round, count - first);
      for (std::size_t i = 0; const std::vector<int>& ranks : assign_ranks(offered, cores, options_).ranks) {
        const std::size_t host = offers[i++].host;
        for (const int rank : ranks) host_of[first + rank] = host;
        add_ranks(host, static_cast<int>(ranks.size()));
      }
    }
    return host_of;
  }

  bool is_oversubscribed() const {
    const auto fits = [](int taken, const Host& host) { return taken <= host.allocated_slots.value_or(taken); };
    return !std::ranges::equal(taken_, slots_, std::less_equal{}) || !std::ranges::equal(taken_, hosts_, fits);
  }

  static std::int64_t total_of(std::span<const Offer> offers) {
    std::int64_t total = 0;
    for (const Offer& offer : offers) total += offer.slots;
    return total;
  }

 private:
  void add_ranks(std::size_t host, int count) {
    taken_[host] += count;
    if (taken_[host] <= hosts_[host].max_slots.value_or(max_ranks)) return;
    throw InputError(fmt::format("{} ranks do not fit on {}, since max_slots allows {}", taken_[host],
                                 hosts_[host].name, *hosts_[host].max_slots));
  }

  std::span<const Host> hosts_;
  Options options_;
  HostSet excluded_ = excluded_hosts(options_);
  HostSet names_;
  std::vector<int> slots_;
  std::vector<int> taken_;
};

}  // namespace

PartAssignment assign_parts(std::span<const Part> parts, std::span<const Host> hosts, std::span<const int> cores,
                            const Options& options) {
  SlotTable table(hosts, cores, options);
  PartAssignment result{{std::vector<std::vector<int>>(hosts.size())}, {0}};
  std::vector<int> unplaced;
  // Hydra does the same. Each part that asks for all slots is then spread over all hosts.
  const bool in_rounds = options.ranks_per_host || parts.size() > 1;
  const auto place = [&](std::span<const int> ranks, std::span<const SlotTable::Offer> offers) {
    for (auto rank = ranks.begin(); const std::size_t host : table.take(offers, std::ssize(ranks), in_rounds))
      result.ranks[host].push_back(*rank++);
  };

  for (const Part& part : parts) {
    const std::vector<SlotTable::Offer> offers = table.slots_of(part);
    const std::int64_t slots = SlotTable::total_of(offers);
    const std::optional<int> wanted = part.ranks ? part.ranks : options.ranks;
    std::int64_t count = wanted ? *wanted : slots;
    // The parts of a job may depend on each other's sizes, so only a single program shrinks.
    if (options.ranks_may_shrink && parts.size() == 1) count = std::min(count, slots);
    const int first = result.first_ranks.back();
    if (first + count > max_ranks) {
      throw InputError(fmt::format("this would start {} ranks, and a job has at most {}", first + count, max_ranks));
    }
    result.first_ranks.push_back(first + count);
    std::vector<int> ranks(count);
    std::iota(ranks.begin(), ranks.end(), first);
    if (part.hosts.empty()) {
      unplaced.insert(unplaced.end(), ranks.begin(), ranks.end());
    } else {
      place(ranks, offers);
    }
  }
  place(unplaced, table.free_slots());
  for (std::vector<int>& ranks : result.ranks) std::ranges::sort(ranks);
  result.oversubscribed = table.is_oversubscribed();
  return result;
}

bool has_lost_its_hosts(const Part& part, const Options& options) {
  const HostSet excluded = excluded_hosts(options);
  return !part.hosts.empty() &&
         std::ranges::all_of(part.hosts, [&](const Host& host) { return excluded.find(host.name) != nullptr; });
}

}  // namespace rondo::launch
