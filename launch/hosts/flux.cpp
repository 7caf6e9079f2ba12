#include <algorithm>
#include <sstream>

#include <rondo/error.hpp>

#include "launch/hosts/schedulers.hpp"

namespace rondo::launch {
namespace {

/// The hosts of the instance, with their cores as slots. There are none if it is another user's, as the system's is.
HostSet cores_of_flux_instance() {
  constexpr const char* question =
      "flux getattr security.owner && flux getattr hostlist && flux resource list -s up -no {rlist}";
  constexpr std::string_view place = "flux resource list";
  const std::optional<std::string> answer = ask_scheduler(question);
  if (!answer) {
    throw InputError(
        fmt::format("`{}` failed, though FLUX_URI names an instance of Flux; unset it to run outside Flux", question));
  }
  std::istringstream words(*answer);
  uid_t owner = 0;
  std::string list;
  words >> owner >> list;
  if (owner != getuid()) return {};
  // This list has a name for each broker, in the order of their ranks.
  std::vector<std::string> names;
  for (const std::string_view item : split_items(list)) {
    for (std::string& name : expand_ranges(item, "flux getattr hostlist")) names.push_back(std::move(name));
  }

  // As in "rank[0-1]/core[0-3],gpu0 rank2/core0".
  std::vector<int> counts(names.size());
  for (std::string word; words >> word;) {
    const std::size_t slash = word.find('/');
    const std::vector<std::string_view> parts = split_items(std::string_view(word).substr(slash + 1));
    const auto cores = std::ranges::find_if(parts, [](std::string_view part) { return part.starts_with("core"); });
    if (!word.starts_with("rank") || cores == parts.end()) refuse_word(place, word, "expected rankN/coreN");
    for (const std::string& rank : expand_ranges(word.substr(0, slash).substr(4), place)) {
      const std::size_t broker = leading_number(rank);
      if (broker >= names.size()) refuse_word(place, word, fmt::format("the instance has {} brokers", names.size()));
      counts[broker] = static_cast<int>(expand_ranges(*cores, place).size());
    }
  }

  HostSet hosts;
  for (int broker = 0; broker < std::ssize(names); ++broker) {
    // Brokers that share a host, as in `flux start --test-size`, each claim all of its cores.
    if (counts[broker] == 0 || hosts.find(names[broker]) != nullptr) continue;
    hosts.add({.name = names[broker], .slots = counts[broker], .login_options = {fmt::format("--rank={}", broker)}},
              place);
  }
  return hosts;
}

}  // namespace

Evidence evidence_of_flux() {
  constexpr std::string_view scheme = "local://";
  const std::string uri = variable_or("FLUX_URI");
  const bool listens_here = uri.starts_with(scheme) && access(uri.substr(scheme.size()).c_str(), F_OK) == 0;
  return listens_here ? Evidence::job_on_this_machine : Evidence::none;
}

HostSet flux_hosts(int cores_per_rank) {
  // A task of `flux run` has been given cores, not the instance. The script of `flux batch` has no such variable.
  if (SchedulerVariable("FLUX_JOB_ID")) return {};
  static const HostSet cores = cores_of_flux_instance();
  return slots_from_cores(cores, cores_per_rank);
}

}  // namespace rondo::launch
