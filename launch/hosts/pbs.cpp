#include <boost/algorithm/string/erase.hpp>

#include <algorithm>
#include <sstream>

#include "launch/hosts/hostfile.hpp"
#include "launch/hosts/schedulers.hpp"

namespace rondo::launch {
namespace {

/// One attribute of the job as `qstat -f` shows it. It is empty if the server does not answer.
std::string attribute_of_pbs_job(std::string_view name) {
  // A long line goes on after a tab.
  static const std::string status = boost::erase_all_copy(
      SchedulerVariable("PBS_JOBID")
          ? ask_scheduler(R"sh(PATH=$PATH:/opt/pbs/bin timeout 10 qstat -f "$PBS_JOBID" 2>/dev/null)sh").value_or("")
          : "",
      "\n\t");
  const std::string label = fmt::format("\n    {} = ", name);
  const std::size_t at = status.find(label);
  if (at == std::string::npos) return "";
  const std::size_t start = at + label.size();
  return status.substr(start, status.find('\n', start) - start);
}

/// The `ncpus` of the job's chunks, as each host's slots. There are no hosts if the server does not answer. No variable
/// has these numbers: NCPUS is about the first chunk, and may be its `ompthreads`.
HostSet cores_of_pbs_chunks() {
  // As in "a/0*4+b/2".
  std::istringstream chunks(attribute_of_pbs_job("exec_host"));
  HostSet cores;
  for (std::string chunk; std::getline(chunks, chunk, '+');) {
    const std::size_t star = chunk.find('*');
    const int count = star == std::string::npos ? 1 : leading_number(chunk.substr(star + 1));
    if (count > 0) cores.add({chunk.substr(0, chunk.find_first_of(":/")), count}, "qstat: exec_host");
  }
  return cores;
}

}  // namespace

Evidence evidence_of_pbs() {
  const SchedulerVariable file("PBS_NODEFILE");
  if (!file) return Evidence::none;
  // The file is on the job's first host alone, for as long as the job runs.
  return access(file.value.c_str(), R_OK) == 0 ? Evidence::job_on_this_machine : Evidence::variables;
}

/// The node file has a line for each rank. Under Torque, which sets PBS_NUM_PPN, that is a line for each core.
HostSet pbs_hosts(int cores_per_rank) {
  const SchedulerVariable file("PBS_NODEFILE");
  HostSet lines;
  for (const Host& host : read_hostfile(file.value, file.place, 1).hosts) lines.add(host, file.place);
  if (SchedulerVariable("PBS_NUM_PPN")) return slots_from_cores(lines, cores_per_rank, is_exclusive_pbs_job());
  if (is_exclusive_pbs_job()) return lines;

  const HostSet cores = cores_of_pbs_chunks();
  // Without an answer from the server, this is all that is known to be the job's.
  const int threads_per_line = std::clamp(leading_number(variable_or("NCPUS")), 1, 1024);

  HostSet hosts;
  for (Host host : lines.hosts()) {
    const Host* counted = cores.find(host.name);
    host.cores = counted != nullptr ? counted->slots : *host.slots * threads_per_line;
    if (counted != nullptr && cores_per_rank > 1) fit_slots_to_cores(host, cores_per_rank);
    hosts.add(host, file.place);
  }
  return hosts;
}

int pbs_cores_of_script() {
  return leading_number(variable_or(SchedulerVariable("PBS_NUM_PPN") ? "PBS_NUM_PPN" : "NCPUS"));
}

bool is_exclusive_pbs_job() {
  // As in "scatter:excl". Torque has the other attribute, for `qsub -n`.
  std::istringstream place(attribute_of_pbs_job("Resource_List.place"));
  for (std::string word; std::getline(place, word, ':');) {
    if (word == "excl" || word == "exclhost") return true;
  }
  return attribute_of_pbs_job("node_exclusive") == "True";
}

}  // namespace rondo::launch
