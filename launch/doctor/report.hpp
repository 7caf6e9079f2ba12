#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/doctor/diagnosis.hpp"
#include "launch/doctor/job_facts.hpp"

namespace rondo::launch::doctor {

std::string describe_job(const JobFacts& job);

/// What the user reads. Hosts that are alike share an entry, and so do equal findings.
class Report {
 public:
  void add_host(const Host& given, const HostFacts& facts, const RankNeeds& needs);
  void add_link(const std::string& pair, const Link& link);
  /// `place` is a host or a pair.
  void add_finding(const std::string& place, const Finding& finding) { findings_[finding].push_back(place); }

  std::string hosts() const;
  std::string links() const;
  /// The last line counts the faults and warnings.
  std::string findings() const;
  int count(Severity severity) const;

 private:
  struct Kind {
    std::string description;
    std::vector<std::string> hosts = {};
    /// The rows of addresses, which differ from host to host.
    std::string addresses = {};
  };

  std::vector<Kind> kinds_;
  /// The pairs of hosts, by transport and then by latency.
  std::map<std::string, std::multimap<double, std::string, std::greater<>>> links_;
  std::map<Finding, std::vector<std::string>> findings_;
};

}  // namespace rondo::launch::doctor
