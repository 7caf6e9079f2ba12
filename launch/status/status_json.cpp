#include <nlohmann/json.hpp>

#include <array>

#include "launch/status/job_status.hpp"

namespace rondo::launch {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const JobStatus::Rank& rank) {
  constexpr std::array states = {"unknown", "uninitialised", "running",   "waiting",
                                 "stopped", "on_disk",       "finalised", "ended"};
  const RankState& seen = rank.seen;
  return {{"rank", seen.rank},
          {"host", rank.host},
          {"pid", seen.pid},
          {"state", states.at(static_cast<std::size_t>(seen.state))},
          {"step", seen.step ? Json(*seen.step) : Json()},
          {"phase", seen.phase},
          {"call", rank.call},
          {"holds_up_others", rank.holds_up_others},
          {"seconds_waited", seen.seconds_waited},
          {"resident_bytes", seen.resident_bytes},
          {"peers", {{"shm", rank.shm_peers}, {"verbs", seen.verbs_peers}, {"tcp", seen.tcp_peers}}},
          {"stack", seen.stack}};
}

}  // namespace

std::string as_json(const std::vector<JobStatus>& jobs) {
  Json all = Json::array();
  for (const JobStatus& job : jobs) {
    Json ranks = Json::array();
    for (const JobStatus::Rank& rank : job.ranks) ranks.push_back(json_of(rank));
    all.push_back({{"job", job.job},
                   {"command", job.command},
                   {"folder", job.folder},
                   {"seconds", job.seconds},
                   {"nodes", job.nodes},
                   {"starting", job.starting},
                   {"ranks", std::move(ranks)}});
  }
  return Json{{"jobs", std::move(all)}}.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rondo::launch
