#pragma once

#include <map>
#include <string>
#include <vector>

#include "launch/doctor/diagnosis.hpp"

namespace rondo::launch::doctor {

/// What the user reads. Nodes that are alike share an entry, and so do equal findings.
class Report {
 public:
  void add_node(const std::string& host, const HostFacts& vitals, const RankNeeds& needs);
  void add_link(const std::string& pair, const Link& link);
  /// `place` is a host or a pair.
  void add_finding(const std::string& place, const Finding& finding) { findings_[finding].push_back(place); }

  std::string nodes() const;
  std::string links() const;
  /// With their count as the last line.
  std::string findings() const;
  int count(Severity severity) const;

 private:
  struct Kind {
    std::string description;
    std::vector<std::string> hosts = {};
    /// Which no two nodes share.
    std::string addresses = {};
  };

  std::vector<Kind> kinds_;
  /// By transport, then by latency.
  std::map<std::string, std::multimap<double, std::string, std::greater<>>> links_;
  std::map<Finding, std::vector<std::string>> findings_;
};

}  // namespace rondo::launch::doctor
