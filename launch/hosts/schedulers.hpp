#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/hosts/allocation.hpp"
#include "launch/hosts/host_names.hpp"
#include "launch/os/environment.hpp"

// What `find_allocation` knows of each scheduler. The cores of a script are 0 where no variable tells them. An
// exclusive job has its hosts to itself, however few cores it has asked for.

namespace rondo::launch {

/// A variable that a scheduler sets. An empty one counts as unset.
struct SchedulerVariable {
  explicit SchedulerVariable(const std::string& name)
      : place("environment: " + name), value(variable_or(name.c_str())) {}
  explicit operator bool() const { return !value.empty(); }
  int count() const { return parse_count(value, 1 << 24, "a count", value, place); }

  std::string place;
  std::string value;
};

/// A job inherits the variables of the job that submitted it, so those of several schedulers may be set.
enum class Evidence { none, variables, job_on_this_machine };

Evidence evidence_of_slurm();
HostSet slurm_hosts(int cores_per_rank);
std::optional<int> slurm_cores_per_task();
/// For each node of the job, the options with which a step gets all of the job's GPUs there.
std::map<std::string, std::vector<std::string>> srun_options_for_gpus();

Evidence evidence_of_flux();
HostSet flux_hosts(int cores_per_rank);

Evidence evidence_of_lsf();
HostSet lsf_hosts(int cores_per_rank);
std::optional<int> lsf_cores_per_task();
int lsf_cores_of_script();
bool is_exclusive_lsf_job();

Evidence evidence_of_pbs();
HostSet pbs_hosts(int cores_per_rank);
int pbs_cores_of_script();
bool is_exclusive_pbs_job();

Evidence evidence_of_grid_engine();
HostSet grid_engine_hosts(int cores_per_rank);
int grid_engine_cores_of_script();

/// Takes hosts whose slots are cores, and makes a slot of every `cores_per_rank` of them.
HostSet slots_from_cores(const HostSet& cores, int cores_per_rank, bool is_exclusive = false);

/// Lowers the slots of a host to as many ranks as fit its cores, and leaves at least one.
void fit_slots_to_cores(Host& host, int cores_per_rank);

/// What a shell command prints, or nothing if it fails. The command must hold no text from outside.
std::optional<std::string> ask_scheduler(const char* command);

}  // namespace rondo::launch
