#include <cstring>
#include <sstream>

#include "launch/hosts/schedulers.hpp"
#include "launch/os/files.hpp"
#include "topology/machine/machine.hpp"

namespace rondo::launch {

Evidence evidence_of_grid_engine() {
  const SchedulerVariable spool("SGE_JOB_SPOOL_DIR");
  if (spool && access(spool.value.c_str(), F_OK) == 0) return Evidence::job_on_this_machine;
  return SchedulerVariable("PE_HOSTFILE") ? Evidence::variables : Evidence::none;
}

HostSet grid_engine_hosts(int cores_per_rank) {
  const SchedulerVariable file("PE_HOSTFILE");
  const SchedulerVariable spool("SGE_JOB_SPOOL_DIR");
  HostSet cores;
  // A job's file is in its spool folder. A serial job has none, though it may inherit another job's variable.
  if (!file || (spool && !file.value.starts_with(spool.value + '/'))) {
    const SchedulerVariable slots("NSLOTS");
    cores.add({topology::host_name(), slots ? slots.count() : 1}, slots.place);
    return slots_from_cores(cores, cores_per_rank);
  }

  const std::optional<std::string> text = read_file(file.value, max_hosts << 10);
  if (!text) refuse_word(file.place, file.value, std::strerror(errno));
  // As in "a 4 all.q@a UNDEFINED". A host has a line for each queue.
  std::istringstream lines(*text);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::string slots;
    std::istringstream(line) >> name >> slots;
    check_name(name, file.value);
    cores.add({name, parse_count(slots, max_slots_per_host, "a count after the host", line, file.value)}, file.value);
  }
  return slots_from_cores(cores, cores_per_rank);
}

int grid_engine_cores_of_script() { return leading_number(variable_or("NSLOTS")); }

}  // namespace rondo::launch
