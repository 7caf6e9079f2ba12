#include <fmt/ranges.h>

#include <sstream>

#include "launch/hosts/host_list.hpp"
#include "launch/hosts/schedulers.hpp"

namespace rondo::launch {

std::map<std::string, std::vector<std::string>> srun_options_for_gpus() {
  static const std::string details =
      ask_scheduler(R"sh(scontrol --details show job "$SLURM_JOB_ID" 2>/dev/null)sh").value_or("");

  // As in "Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0-1)".
  std::map<std::string, std::vector<std::string>> nodes_with_gpus;
  std::istringstream words(details);
  std::string nodes;
  for (std::string word; words >> word;) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("Nodes=")) nodes = value;
    if (!word.starts_with("GRES=")) continue;
    std::vector<std::string_view> gpus;
    for (const std::string_view item : split_items(value)) {
      if (item.starts_with("gpu:")) gpus.push_back(item.substr(0, item.find('(')));
    }
    if (!gpus.empty()) nodes_with_gpus[fmt::to_string(fmt::join(gpus, ","))].push_back(nodes);
  }

  std::map<std::string, std::vector<std::string>> options_of_nodes;
  for (const auto& [gpus, lists] : nodes_with_gpus) {
    std::vector<std::string> options = {"--gres=" + gpus};
    // Slurm refuses a step because of nodes that have fewer GPUs, even if the step is not to run there.
    std::vector<std::string> others;
    for (const auto& [other_gpus, other_lists] : nodes_with_gpus) {
      if (other_gpus != gpus) others.insert(others.end(), other_lists.begin(), other_lists.end());
    }
    if (!others.empty()) options.push_back(fmt::format("--exclude={}", fmt::join(others, ",")));
    for (const Host& host : parse_host_list(fmt::to_string(fmt::join(lists, ",")), "scontrol show job")) {
      options_of_nodes[host.name] = options;
    }
  }
  return options_of_nodes;
}

}  // namespace rondo::launch
