#include "launch/options/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <ranges>

#include "launch/hosts/allocation.hpp"
#include "launch/hosts/host_list.hpp"
#include "launch/hosts/hostfile.hpp"
#include "launch/options/option_types.hpp"
#include "launch/os/environment.hpp"

namespace rondo::launch {
namespace {

/// Follows a path of member pointers down from `object`.
template <class... Member>
auto& member_of(auto& object, Member... path) {
  return (object.*....*path);
}

template <class Type, class... Member>
Option option_row(std::string key, const Type& type, std::string_view help, Member... path) {
  const Options defaults;
  return {std::move(key), type.syntax, type.show(member_of(defaults, path...)), help,
          [=](Options& options, const deck::Entry& entry, const deck::Deck& deck) {
            member_of(options, path...) = type.parse(entry, deck);
          }};
}

void add_host_list(Options& options, const deck::Entry& entry, const deck::Deck& /*deck*/) {
  std::ranges::move(parse_host_list(entry.value, place_and_key(entry)), std::back_inserter(options.hosts));
}

void add_hostfile(Options& options, const deck::Entry& entry, const deck::Deck& /*deck*/) {
  Hostfile file = read_hostfile(entry.value, entry.place);
  std::ranges::move(file.hosts, std::back_inserter(options.hosts));
  std::ranges::move(file.excluded, std::back_inserter(options.excluded_hosts));
}

/// On the command line, each -x gives one variable, whatever its value holds. A deck or RONDO_EXPORT gives a list.
void add_exports(Options& options, const deck::Entry& entry, const deck::Deck& deck) {
  for (const deck::Entry& item : entry.key.starts_with('-') ? std::vector{entry} : entry.items()) {
    const std::string variable = VariableType::parse(item, deck);
    const std::string_view name_and_equals(variable.data(), variable.find('=') + 1);
    std::erase_if(options.exports, [&](const std::string& earlier) { return earlier.starts_with(name_and_equals); });
    options.exports.push_back(variable);
  }
}

void set_folder(Options& options, const deck::Entry& entry, const deck::Deck& /*deck*/) {
  if (entry.value.empty()) entry.refuse("name a folder");
  options.folder = from_working_folder(entry.value);
}

std::vector<Option> make_option_table() {
  using comm::InterfaceFilter;
  using comm::RdmaSettings;
  using comm::Settings;
  using topology::Policy;
  return {
      option_row("launch.ranks", DescribedDefault<CountType>{{}, "one per slot"}, "how many ranks to start",
                 &Options::ranks),
      option_row("launch.ranks_per_host", DescribedDefault<CountType>{{}, "its slots"},
                 "how many ranks each host gets before the next gets any", &Options::ranks_per_host),
      option_row("launch.map_by", KeywordType<topology::MapBy>{{"slot", "node", "package", "numa", "l3", "core"}},
                 "the order in which ranks are assigned to hosts and cores", &Options::placement, &Policy::map_by),
      option_row("launch.bind_to", KeywordType<topology::BindTo>{{"share", "core", "l3", "numa", "package", "none"}},
                 "the cores on which a rank and its threads may run", &Options::placement, &Policy::bind_to),
      option_row("launch.cores_per_rank", DescribedDefault<CountType>{{}, "an equal share"},
                 "how many cores, and so threads, each rank gets", &Options::placement, &Policy::cores_per_rank),
      option_row("launch.tag_output", BooleanType{""}, "start each line of output with its rank", &Options::tag_output),
      option_row("launch.trace", BooleanType{""},
                 "record phases, waits and messages in trace.json, for Perfetto and rondo plot", &Options::comm,
                 &Settings::trace),
      option_row("launch.timeout", DescribedDefault<SecondsType>{{}, "none"},
                 "end the job with status 124 after this long", &Options::timeout_seconds),
      option_row("launch.grace", DescribedDefault<SecondsType>{{}, "2, or 120 to write a checkpoint"},
                 "how long ranks have to end after a signal or the timeout", &Options::grace_seconds),
      option_row("launch.restart", BooleanType{""}, "resume a simulation from its newest whole checkpoint",
                 &Options::restart),
      option_row("launch.retries", CountType{.least = 0},
                 "how many times to resume the job after a rank or a host dies", &Options::retries),
      {"launch.host", "HOST[:SLOTS],...", "the allocation, or this machine", "the hosts to run on", add_host_list},
      {"launch.hostfile", "FILE", "none", "a file that names the hosts, as for Open MPI or Hydra", add_hostfile},
      option_row("launch.rsh", DescribedDefault<CommandType>{{}, "the scheduler's, or ssh"},
                 "the command that logs in to a host", &Options::rsh),
      {"launch.export", VariableType().syntax, "none", "a variable for every rank; may be repeated", add_exports},
      {"launch.wdir", "FOLDER", "the current folder", "the folder in which the ranks start", set_folder},
      option_row("launch.ship", BooleanType{""}, "copy rondo, the program, its deck and its libraries to the hosts",
                 &Options::ship),
      option_row("launch.start_timeout", SecondsType{}, "how long a host may take to start its agent",
                 &Options::start_timeout_seconds),
      option_row("comm.transport", DescribedDefault<TransportsType>{{}, "all"}, "the transports that may be used",
                 &Options::comm, &Settings::transports),
      option_row("comm.wait", KeywordType<comm::WaitMode>{{"adaptive", "spin", "yield", "sleep"}},
                 "what a rank does while it waits", &Options::comm, &Settings::wait),
      option_row("comm.eager_limit", DescribedDefault<BytesType>{{comm::max_eager_bytes}, "32K over RDMA, else 64K"},
                 "the longest message that may travel before its receive is posted", &Options::comm,
                 &Settings::eager_limit_bytes),
      option_row("comm.unmatched_limit", BytesType{},
                 "the most message data that a rank buffers for receives not yet posted", &Options::comm,
                 &Settings::unmatched_limit_bytes),
      option_row("comm.single_copy", BooleanType{}, "copy long messages straight from one process to another",
                 &Options::comm, &Settings::single_copy),
      option_row("comm.endpoints", DescribedDefault<CountType>{{}, "what the device allows"},
                 "how many RDMA connections the ranks of one host may hold in total", &Options::comm,
                 &Settings::endpoints),
      option_row("comm.locked_memory", DescribedDefault<BytesType>{{}, "ulimit -l for each rank"},
                 "how much memory the ranks of one host may lock for RDMA in total", &Options::comm,
                 &Settings::locked_memory_bytes),
      option_row("comm.rdma_device", DescribedDefault<DevicesType>{{}, "the fastest"},
                 "the devices or ports of verbs, or domains of libfabric, that may be used", &Options::comm,
                 &Settings::rdma, &RdmaSettings::devices),
      option_row("comm.partition_key", DescribedDefault<PartitionKeyType>{{}, "the port's first"},
                 "the InfiniBand partition that verbs uses", &Options::comm, &Settings::rdma,
                 &RdmaSettings::partition_key),
      option_row("comm.service_level", CountType{.least = 0, .most = 15}, "the service level of packets on verbs",
                 &Options::comm, &Settings::rdma, &RdmaSettings::service_level),
      option_row("comm.traffic_class", CountType{.least = 0, .most = 255},
                 "the traffic class of packets on verbs; on RoCE v2, four times the DSCP", &Options::comm,
                 &Settings::rdma, &RdmaSettings::traffic_class),
      option_row("comm.preconnect", KeywordType<Preconnect>{{"auto", "ring", "lazy"}},
                 "ring connects all pairs of ranks at the start, and lazy each pair at its first message",
                 &Options::preconnect),
      option_row("comm.connect_window", CountType{},
                 "with --preconnect ring, the most connection attempts in flight to one host",
                 &Options::connect_window),
      option_row("comm.preconnect_barrier", CountType{},
                 "with --preconnect ring, how many peers a rank connects to between barriers",
                 &Options::preconnect_barrier),
      option_row("comm.ports", DescribedDefault<PortsType>{{}, "any"}, "the ports on which the job may listen",
                 &Options::comm, &Settings::ports),
      option_row("comm.interfaces", DescribedDefault<InterfacesType>{{}, "all"},
                 "the network interfaces that may be used", &Options::interfaces, &InterfaceFilter::include),
      option_row("comm.exclude_interfaces", DescribedDefault<InterfacesType>{{}, "none"},
                 "the network interfaces that may not be used", &Options::interfaces, &InterfaceFilter::exclude),
      option_row("comm.connect_timeout", SecondsType{}, "how long a rank goes on trying to reach another",
                 &Options::comm, &Settings::connect_timeout_seconds),
      option_row("comm.host_timeout", SecondsType{}, "how long a host may fail to answer before it counts as lost",
                 &Options::comm, &Settings::host_timeout_seconds),
  };
}

const Option& option_for(const deck::Entry& entry) {
  const auto option = std::ranges::find(option_table(), entry.key, &Option::key);
  if (option != option_table().end()) return *option;
  std::vector<std::string> keys(option_table().size());
  std::ranges::transform(option_table(), keys.begin(), &Option::key);
  entry.refuse_key(keys);
}

/// The entries of [launch] and [comm], without the simulation's.
std::vector<Flag> flags_among(std::span<const deck::Entry> entries) {
  std::vector<Flag> flags;
  for (const deck::Entry& entry : entries) {
    if (entry.key.starts_with("launch.") || entry.key.starts_with("comm."))
      flags.push_back({&option_for(entry), entry});
  }
  return flags;
}

std::vector<Flag> flags_of_environment() {
  std::vector<Flag> flags;
  for (const Option& option : option_table()) {
    const char* value = std::getenv(option.variable().c_str());
    if (value != nullptr && *value != '\0') flags.push_back({&option, {option.variable(), value, "environment"}});
  }
  return flags;
}

/// A list and a file are two ways to give one setting, so either hides both in every weaker source.
void keep_strongest_hosts(std::span<std::vector<Flag>> weakest_first) {
  const Flag* strongest = nullptr;
  for (std::vector<Flag>& source : std::views::reverse(weakest_first)) {
    if (strongest != nullptr) std::erase_if(source, names_hosts);
    for (const Flag& flag : source) {
      if (!names_hosts(flag)) continue;
      if (strongest != nullptr && strongest->option != flag.option) {
        flag.entry.refuse(fmt::format("{} names the hosts too; give only one of the two", strongest->entry.key));
      }
      strongest = &flag;
    }
  }
}

}  // namespace

std::string Option::flag() const {
  std::string name = key.substr(key.find('.') + 1);
  std::ranges::replace(name, '_', '-');
  return name;
}

std::string Option::variable() const {
  std::string name = key.substr(key.find('.') + 1);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return "RONDO_" + name;
}

std::span<const Option> option_table() {
  static const std::vector<Option> table = make_option_table();
  return table;
}

bool names_hosts(const Flag& flag) {
  return flag.option->key == "launch.host" || flag.option->key == "launch.hostfile";
}

Options resolve_options(const deck::Deck& deck, std::span<const Flag> flags) {
  std::array sources = {flags_among(deck.entries()), flags_of_environment(), flags_among(deck.overrides())};
  std::ranges::copy(flags, std::back_inserter(sources.back()));
  keep_strongest_hosts(sources);

  Options options;
  options.placement.cores_per_rank = allocated_cores_per_rank();
  for (const std::vector<Flag>& source : sources) {
    for (const Flag& flag : source) flag.option->set(options, flag.entry, deck);
  }
  return options;
}

}  // namespace rondo::launch
