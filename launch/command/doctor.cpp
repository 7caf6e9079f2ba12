// `rondo doctor`: probe every host, then a ring through those that answered, and report.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "launch/command/verbs.hpp"
#include "launch/doctor/report.hpp"
#include "launch/launcher/cluster.hpp"
#include "launch/os/environment.hpp"
#include "launch/rank/foreign_launcher.hpp"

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

/// Each part is flushed at once, since the next may take long if a firewall drops packets.
void show(const std::string& part) {
  fmt::print("{}", part);
  checked(std::fflush(stdout), "write the report");
}

/// Adds all hosts to the report, and returns the facts of those that answered. The others are taken out of `cluster`.
std::map<std::string, HostFacts> examine_hosts(Cluster& cluster, const Options& options, Report& report) {
  std::vector<Host>& hosts = cluster.hosts;
  std::map<std::string, HostFacts> reached;
  std::int64_t slots = 0;
  for (const ProbeOutcome<HostFacts>& probe : probe_hosts(hosts, options)) {
    const std::string& name = probe.hosts.front().name;
    if (probe.result) {
      slots += reached.emplace(name, *probe.result).first->second.slots;
    } else {
      report.add_finding(name, diagnose_failure(probe.diagnostics));
    }
  }
  std::erase_if(hosts, [&](const Host& host) { return !reached.contains(host.name); });
  for (const Host& host : hosts) {
    const HostFacts& facts = reached.at(host.name);
    const RankNeeds needs(facts, options.ranks.value_or(slots), slots);
    report.add_host(host, facts, needs);
    for (const Finding& finding : diagnose_host(facts, needs, options)) report.add_finding(host.name, finding);
    if (const auto finding = diagnose_share(host, facts, cluster.scheduler)) report.add_finding(host.name, *finding);
  }
  return reached;
}

int examine(const Options& options) {
  refuse_copies_of_rondo();
  Cluster cluster = find_cluster(options);
  show(fmt::format("Rondo {} on {}, in {}\n", version, topology::host_name(), working_folder()));
  show(describe_job(JobFacts(cluster, options)));
  Report report;
  const std::map<std::string, HostFacts> facts = examine_hosts(cluster, options, report);
  show(report.hosts());

  for (const ProbeOutcome<Link>& link : probe_ring(cluster.hosts, options)) {
    const std::string& from = link.hosts.front().name;
    const std::string& to = link.hosts.back().name;
    const std::string pair = fmt::format("{} to {}", from, to);
    if (link.result) report.add_link(pair, *link.result);
    const std::optional<Finding> finding =
        link.result ? diagnose_link(link, facts.at(from), facts.at(to), options) : diagnose_failure(link.diagnostics);
    if (finding) report.add_finding(pair, *finding);
  }
  show(report.links() + report.findings());
  return report.count(Severity::fault) > 0 ? exit_status::failure : 0;
}

}  // namespace
}  // namespace doctor

int verbs::doctor(const CommandLine& line) { return doctor::examine(doctor::options_with_hosts(line)); }

int verbs::doctor_rank(const CommandLine& line) { return doctor::run_probe(line.operands); }

}  // namespace rondo::launch
