#include "launch/doctor/diagnosis.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "comm/connect/connector.hpp"
#include "comm/rdma/rdma_device.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch::doctor {
namespace {

struct KnownFailure {
  /// Words of the launcher, or of a login program that it quotes.
  std::string_view symptom;
  std::string_view remedy;
};

/// The first row whose symptom is found applies. The last row matches any text.
constexpr std::array known_failures = {
    KnownFailure{"IDENTIFICATION HAS CHANGED",
                 "ask the site whether the host's key was replaced; if so, ssh-keygen -R HOST"},
    KnownFailure{"Host key verification failed", "log in once by hand with ssh, and check and accept the host's key"},
    KnownFailure{"Permission denied (",
                 "let a key log in without a prompt (ssh-copy-id, ssh-add), or name the user: USER@HOST"},
    KnownFailure{"Could not resolve hostname", "correct the host's name, or give its address"},
    KnownFailure{"connect to host", "check that the host is up and runs sshd; a hostfile's port= names another port"},
    KnownFailure{"while logging in",
                 "make that command run `true` there without a prompt, or choose another with --rsh"},
    KnownFailure{"exited with status 127", "install rondo and its libraries at the same paths there, or use --ship"},
    KnownFailure{"and the launcher is", "install the same version of Rondo on every host, or use --ship"},
    KnownFailure{"no network address", "bring up a network interface, or widen --interfaces and --exclude-interfaces"},
    KnownFailure{"ip_local_port_range", "widen net.ipv4.ip_local_port_range, or end what holds the ports (ss -tan)"},
    KnownFailure{"cannot reach",
                 "open some TCP ports and name them with --ports, or choose a network with --interfaces"},
    KnownFailure{"for --ship", "point TMPDIR there at a folder that has room and lets programs run"},
    KnownFailure{"FI_PROVIDER=", "correct or unset FI_PROVIDER; fi_info -l lists the providers"},
    KnownFailure{"--rdma-device names none", "name a port or domain that the host has"},
    KnownFailure{"with tcp in --transport", "mend RDMA on that host, or add tcp to --transport"},
    KnownFailure{"stopped at its timeout", "look for a hung file system or unequal MTUs; --timeout allows more time"},
    KnownFailure{"", "mend what the message names; if it names nothing, send this report as a bug"},
};

/// Linux's default for somaxconn has never been lower.
constexpr std::int64_t usual_backlog = 128;

std::string as_evidence(const std::string& diagnostics) {
  // Each of the launcher's messages starts with its name. Those after the first are indented instead.
  return boost::algorithm::trim_copy(boost::algorithm::replace_all_copy("\n" + diagnostics, "\nrondo: ", "\n  "));
}

/// Finds what keeps ranks from using libfabric on a host whose network needs it.
std::optional<Finding> diagnose_fabric(const Rdma& rdma, Severity severity) {
  if (!rdma.fabric.obstacle.empty()) {
    return Finding{severity, fmt::format("{} needs libfabric, and {}", rdma.fabric_hardware, rdma.fabric.obstacle),
                   "load the site's libfabric module, both to build Rondo and to run it"};
  }
  if (rdma.fabric.has_own_network) return std::nullopt;
  return Finding{
      severity, fmt::format("libfabric has no provider for {}", rdma.fabric_hardware),
      "put the site's own libfabric first in LD_LIBRARY_PATH, and unset FI_PROVIDER; fi_info lists providers"};
}

/// Finds what keeps ranks from using the RDMA hardware of a host that has some.
std::optional<Finding> diagnose_rdma(const HostFacts& facts, const RankNeeds& needs, const comm::Transports& allowed) {
  const Rdma& rdma = facts.rdma;
  const Severity severity = allowed.tcp ? Severity::warning : Severity::fault;
  if (allowed.fabric && !rdma.fabric_hardware.empty()) return diagnose_fabric(rdma, severity);
  if (!allowed.verbs || (!rdma.has_device && rdma.ports.empty())) return std::nullopt;
  if (rdma.library.empty()) return Finding{severity, rdma.obstacle, "install rdma-core 35 or later"};
  if (!rdma.obstacle.empty())
    return Finding{severity, rdma.obstacle, "let this user read and write /dev/infiniband/uverbs*"};
  if (rdma.ports.empty()) {
    return Finding{severity, "the kernel has an RDMA device, and libibverbs finds none for InfiniBand or RoCE",
                   "install its provider (ibverbs-providers), load ib_uverbs, and give a container /dev/infiniband"};
  }
  // A port without a cable is no problem if another port works.
  if (!rdma.is_usable()) {
    const auto active = std::ranges::find_if(rdma.ports, &RdmaPort::is_active);
    if (active != rdma.ports.end())
      return Finding{severity, fmt::format("{} has no GID", active->name), "give its network interface an address"};
    const RdmaPort& port = rdma.ports.front();
    return Finding{severity, fmt::format("no RDMA port is active: {} is {}", port.name, port.state),
                   port.is_ethernet ? "check the cable, and bring up the interface that `rdma link` names"
                                    : "check the cable, and that a subnet manager such as opensm runs"};
  }
  if (facts.lockable_bytes.value_or(needs.locked_bytes) >= needs.locked_bytes) return std::nullopt;
  return Finding{severity, "the limit on locked memory is too low for verbs",
                 "make `ulimit -Hl` unlimited: memlock in limits.conf, or LimitMEMLOCK for sshd or slurmd"};
}

}  // namespace

RankNeeds::RankNeeds(const HostFacts& facts, std::int64_t ranks_of_job, std::int64_t slots_of_job) {
  const std::int64_t peers = ranks_of_job - ranks_of_job * facts.slots / slots_of_job;
  open_files = comm::Connector::descriptors_for(peers);
  locked_bytes = comm::RdmaDevice::locked_bytes_for(peers);
  local_ports = comm::Connector::local_ports_for(ranks_of_job - peers);
}

std::vector<Finding> diagnose_host(const HostFacts& facts, const RankNeeds& needs, const Options& options) {
  std::vector<Finding> findings;
  const auto warn = [&](std::string problem, std::string remedy) {
    findings.push_back({Severity::warning, std::move(problem), std::move(remedy)});
  };
  if (facts.folder == FolderAccess::none && !options.ship) {
    findings.push_back({Severity::fault,
                        fmt::format("ranks cannot enter the folder {}", options.folder.value_or(working_folder())),
                        "start from a folder that all hosts share, or use --ship"});
  }
  if (facts.folder == FolderAccess::read_only) {
    warn(fmt::format("ranks cannot write in the folder {}", options.folder.value_or(working_folder())),
         "start from another, or send results elsewhere");
  }
  if (facts.slots < facts.cores) {
    warn(fmt::format("a cgroup's CPU quota keeps only {} of the {} cores busy", facts.slots, facts.cores),
         "raise the quota (cpu.max, docker --cpus), or start no more ranks than that");
  }
  if (facts.limits.descriptors < needs.open_files) {
    warn("the limit on open files is too low to connect all ranks",
         "raise `ulimit -Hn`: nofile in limits.conf, or LimitNOFILE for sshd or slurmd");
  }
  if (facts.limits.local_ports < needs.local_ports) {
    warn("there are too few local ports to connect all ranks", "sysctl -w net.ipv4.ip_local_port_range='32768 60999'");
  }
  if (facts.limits.backlog < usual_backlog) {
    warn("a listener's queue is short, so ranks connect slowly", "sysctl -w net.core.somaxconn=4096");
  }
  if (!facts.single_copy_obstacle.empty() && options.comm.single_copy) {
    warn("ranks cannot read each other's memory, so long messages are copied twice",
         "allow process_vm_readv: kernel.yama.ptrace_scope of at most 1, and CAP_SYS_PTRACE in a container");
  }
  if (const auto finding = diagnose_rdma(facts, needs, options.comm.transports)) findings.push_back(*finding);
  return findings;
}

std::optional<Finding> diagnose_share(const Host& given, const HostFacts& facts, Scheduler scheduler) {
  // A scheduler may count hardware threads.
  const int cpus = given.cores.value_or(given.slots.value_or(0));
  if (scheduler == Scheduler::none || cpus <= std::ssize(facts.cpus)) return std::nullopt;
  return Finding{
      Severity::warning, fmt::format("the job has {} CPUs here, and ranks may run on only {}", cpus, facts.cpus.size()),
      "unless the scheduler gives out more CPUs than the host has, find what binds the job's script or --rsh"};
}

Finding diagnose_failure(const std::string& diagnostics) {
  const auto fits = [&](const KnownFailure& known) { return diagnostics.find(known.symptom) != std::string::npos; };
  return {Severity::fault, diagnostics.empty() ? "a trial job ended without a word" : as_evidence(diagnostics),
          std::string(std::ranges::find_if(known_failures, fits)->remedy)};
}

std::optional<Finding> diagnose_link(const ProbeOutcome<Link>& link, const HostFacts& from, const HostFacts& to,
                                     const Options& options) {
  const comm::Transports allowed = options.comm.transports;
  const bool is_asked_for = allowed.fabric && !allowed.verbs;
  const bool could_be_faster = is_asked_for || (allowed.verbs && (from.rdma.is_usable() || to.rdma.is_usable()));
  if (link.result->transport != "tcp" || !could_be_faster) return std::nullopt;
  // The launcher's last notice ends in the reason.
  const std::size_t reason = link.diagnostics.rfind("use TCP");
  const std::string problem =
      reason != std::string::npos ? "ranks " + link.diagnostics.substr(reason) : link.diagnostics;
  const auto says = [&](std::string_view words) { return link.diagnostics.find(words) != std::string::npos; };
  return Finding{Severity::warning, as_evidence(problem),
                 says("no packet gets") ? "put both ports on one fabric; RoCE v2 needs a route, and UDP port 4791 open"
                 : says("FI_PROVIDER")
                     ? "give every host the same FI_PROVIDER with -x, or none; fi_info -l lists the providers"
                 : says("--rdma-device") || says("--partition-key")
                     ? "name ports and a partition that every host has, from those above"
                     : "mend RDMA on that host, or leave it out of jobs"};
}

}  // namespace rondo::launch::doctor
