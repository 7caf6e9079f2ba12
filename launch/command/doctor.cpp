// `rondo doctor`: probe every node, then a ring through those that answered, and report.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "launch/command/verbs.hpp"
#include "launch/doctor/report.hpp"
#include "launch/launcher/cluster.hpp"
#include "launch/os/working_folder.hpp"

namespace rondo::launch {
namespace doctor {
namespace {

/// Each operand is a value of --host, and options may follow it.
Options options_with_hosts(CommandLine line) {
  const Option& host = *std::ranges::find(option_table(), "launch.host", &Option::key);
  std::vector<Flag> flags = line.flags;
  while (!line.operands.empty()) {
    flags.push_back({&host, {"HOST", line.operands.front(), "command line"}});
    line = CommandLine(std::span(line.operands).subspan(1));
    std::ranges::copy(line.flags, std::back_inserter(flags));
  }
  return resolve_options({"", ""}, flags);
}

/// At once, since the next part may have to wait out a firewall.
void show(const std::string& part) {
  fmt::print("{}", part);
  checked(std::fflush(stdout), "write the report");
}

class Examination {
 public:
  explicit Examination(Options options) : options_(std::move(options)) {}

  int run() {
    const Cluster cluster = find_cluster(options_);
    show(fmt::format("Rondo {} on {}, in {}\n", version, topology::host_name(), working_folder()));
    examine_nodes(cluster.hosts);
    show(report_.nodes());
    examine_links();
    show(report_.links() + report_.findings());
    return report_.count(Severity::fault) > 0 ? exit_status::failure : 0;
  }

 private:
  void examine_nodes(std::span<const Host> hosts) {
    std::int64_t slots = 0;
    for (const Probed<HostFacts>& node : probe_nodes(hosts, options_)) {
      const Host& host = node.hosts.front();
      if (node.result) {
        reached_.push_back(host);
        slots += vitals_.emplace(host.name, *node.result).first->second.slots;
      } else {
        report_.add_finding(host.name, diagnose_failure(node.remarks));
      }
    }
    for (const Host& host : reached_) {
      const HostFacts& vitals = vitals_.at(host.name);
      const RankNeeds needs(vitals, options_.ranks.value_or(slots), slots);
      report_.add_node(host.name, vitals, needs);
      for (const Finding& finding : diagnose_node(vitals, needs, options_)) report_.add_finding(host.name, finding);
    }
  }

  void examine_links() {
    for (const Probed<Link>& link : probe_ring(reached_, options_)) {
      const std::string& from = link.hosts.front().name;
      const std::string& to = link.hosts.back().name;
      const std::string pair = fmt::format("{} to {}", from, to);
      if (link.result) report_.add_link(pair, *link.result);
      const std::optional<Finding> finding = link.result
                                                 ? diagnose_link(link, vitals_.at(from), vitals_.at(to), options_)
                                                 : diagnose_failure(link.remarks);
      if (finding) report_.add_finding(pair, *finding);
    }
  }

  Options options_;
  std::vector<Host> reached_;
  std::map<std::string, HostFacts> vitals_;
  Report report_;
};

}  // namespace
}  // namespace doctor

int verbs::doctor(const CommandLine& line) { return doctor::Examination(doctor::options_with_hosts(line)).run(); }

int verbs::doctor_rank(const CommandLine& line) { return doctor::run_probe(line.operands); }

}  // namespace rondo::launch
