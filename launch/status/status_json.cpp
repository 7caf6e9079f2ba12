#include <nlohmann/json.hpp>

#include <array>

#include "launch/status/job_status.hpp"

namespace rondo::launch {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const RankState& rank) {
  constexpr std::array states = {"unknown", "uninitialised", "running",   "waiting",
                                 "stopped", "on_disk",       "finalised", "ended"};
  return {
      {"rank", rank.rank},
      {"host", rank.host},
      {"pid", rank.pid},
      {"state", states.at(static_cast<std::size_t>(rank.activity))},
      {"step", rank.step ? Json(*rank.step) : Json()},
      {"phase", rank.phase},
      {"call", rank.call},
      {"holds_up_others", rank.holds_up_others},
      {"seconds_waited", rank.seconds_waited},
      {"resident_bytes", rank.resident_bytes},
      {"peers",
       {{"shm", rank.shm_peers}, {"verbs", rank.verbs_peers}, {"fabric", rank.fabric_peers}, {"tcp", rank.tcp_peers}}},
      {"stack", rank.stack}};
}

}  // namespace

std::string as_json(const std::vector<JobStatus>& jobs) {
  Json all = Json::array();
  for (const JobStatus& job : jobs) {
    Json ranks = Json::array();
    for (const RankState& rank : job.ranks) ranks.push_back(json_of(rank));
    all.push_back({{"job", job.job},
                   {"command", job.command},
                   {"folder", job.folder},
                   {"seconds", job.seconds},
                   {"nodes", job.hosts},
                   {"starting", job.starting},
                   {"ranks", std::move(ranks)}});
  }
  return Json{{"jobs", std::move(all)}}.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rondo::launch
