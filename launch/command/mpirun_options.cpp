#include "launch/command/mpirun_options.hpp"

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include <rondo/error.hpp>

#include "launch/hosts/host_names.hpp"
#include "launch/options/option_types.hpp"

namespace rondo::launch {
namespace {

struct Spelling {
  /// The name follows one dash or two.
  std::string_view name;
  std::size_t values;
  /// The option that it sets, and the value if it takes none.
  std::string_view key = {};
  std::string_view value = {};
};

/// These are for the whole job, though other spellings of the same options are for one part.
constexpr std::array<std::string_view, 3> spellings_for_all_parts = {"hosts", "genv", "gwdir"};

constexpr std::array spellings = {
    Spelling{"np", 1, "launch.ranks"},
    Spelling{"n", 1, "launch.ranks"},
    Spelling{"c", 1, "launch.ranks"},
    Spelling{"ppn", 1, "launch.ranks_per_host"},
    Spelling{"perhost", 1, "launch.ranks_per_host"},
    Spelling{"grr", 1, "launch.ranks_per_host"},
    Spelling{"npernode", 1, "launch.ranks_per_host"},
    Spelling{"N", 1, "launch.ranks_per_host"},
    Spelling{"pernode", 0, "launch.ranks_per_host", "1"},
    Spelling{"wdir", 1, "launch.wdir"},
    Spelling{"wd", 1, "launch.wdir"},
    Spelling{"gwdir", 1, "launch.wdir"},
    Spelling{"env", 2, "launch.export"},
    Spelling{"genv", 2, "launch.export"},
    Spelling{"H", 1, "launch.host"},
    Spelling{"host", 1, "launch.host"},
    Spelling{"hosts", 1, "launch.host"},
    Spelling{"f", 1, "launch.hostfile"},
    Spelling{"hostfile", 1, "launch.hostfile"},
    Spelling{"machinefile", 1, "launch.hostfile"},
    Spelling{"byslot", 0, "launch.map_by", "slot"},
    Spelling{"bynode", 0, "launch.map_by", "node"},
    Spelling{"map-by", 1, "launch.map_by"},
    Spelling{"mca", 2},
    // These are accepted and ignored, since Rondo always allows both.
    Spelling{"oversubscribe", 0},
    Spelling{"allow-run-as-root", 0},
};

std::string_view without_dashes(std::string_view word) { return word.substr(word.starts_with("--") ? 2 : 1); }

const Spelling* spelling_of(std::string_view word) {
  if (!word.starts_with('-')) return nullptr;
  const auto* const found = std::ranges::find(spellings, without_dashes(word), &Spelling::name);
  return found != spellings.end() ? found : nullptr;
}

bool has_all_values(const MpirunOption& option, const Spelling& spelling) {
  // Hydra takes a variable as `NAME VALUE` or as `NAME=VALUE`.
  if (spelling.key == "launch.export" && option.size() == 2) return option[1].find('=') != std::string::npos;
  return option.size() > spelling.values;
}

/// Rondo's own options are left to its parser, since they override those of mpirun.
bool is_rondos_own(const MpirunOption& option) {
  if (option[0] == "--map-by") return option.size() < 2 || !option[1].starts_with("ppr:");
  return option[0] == "-n" || option[0] == "--wdir";
}

/// The value of `btl` or `mtl`: the transports of the components to use or, after a ^, to avoid.
struct Components {
  bool avoided = true;
  std::set<std::string_view> transports = {};

  bool asks_for(std::string_view transport) const { return !avoided && transports.contains(transport); }
  bool allows(std::string_view transport) const { return transports.contains(transport) != avoided; }
};

class Translator {
 public:
  void add(const MpirunOption& option) {
    const Spelling& spelling = *spelling_of(option[0]);
    if (!has_all_values(option, spelling)) {
      throw InputError(
          fmt::format("command line: {} needs {}", option[0], spelling.values == 1 ? "a value" : "a name and a value"));
    }
    if (spelling.name == "mca") return add_mca(option[1], {option[0] + " " + option[1], option[2], "command line"});
    if (spelling.key.empty()) return;
    const std::string value = fmt::format("{}{}", spelling.value, fmt::join(std::span(option).subspan(1), "="));
    const deck::Entry entry{option[0], value, "command line"};
    spelling.name == "map-by" && value.starts_with("ppr:") ? add_ranks_per_resource(entry) : set(spelling.key, entry);
  }

  TranslatedOptions finish() && {
    if (last_selection_) set_transports(*last_selection_);
    return std::move(result_);
  }

 private:
  void set(std::string_view key, deck::Entry entry) {
    result_.flags.push_back({&*std::ranges::find(option_table(), key, &Option::key), std::move(entry)});
  }
  void set(std::string_view key, const deck::Entry& typed, std::string value) {
    set(key, {typed.key, std::move(value), typed.place});
  }

  /// Open MPI 5 has `ppr:N:node[:PE=CORES]` in place of -npernode.
  void add_ranks_per_resource(const deck::Entry& entry) {
    std::vector<std::string> fields;
    boost::split(fields, deck::lower_case(entry.value), [](char c) { return c == ':'; });
    const bool has_cores = fields.size() == 4 && fields[3].starts_with("pe=");
    if (fields.size() != (has_cores ? 4U : 3U) || fields[2] != "node")
      entry.refuse(
          "Rondo knows ppr:N:node and ppr:N:node:PE=CORES; for others, give -ppn and --map-by package or numa");
    set("launch.ranks_per_host", entry, fields[1]);
    if (has_cores) set("launch.cores_per_rank", entry, fields[3].substr(3));
  }

  void add_mca(std::string_view name, const deck::Entry& entry) {
    if (name == "btl" || name == "mtl") {
      (name == "btl" ? btl_ : mtl_) = read_components(entry);
      last_selection_ = entry;
    } else if (name == "mpi_yield_when_idle") {
      set("comm.wait", entry, entry.boolean() ? "yield" : "spin");
    } else if (name == "mpi_preconnect_all" || name == "mpi_preconnect_mpi") {
      set("comm.preconnect", entry, entry.boolean() ? "ring" : "lazy");
    } else if (name == "btl_openib_eager_limit") {
      set_eager_limit(entry);
    } else if (name == "btl_tcp_if_include") {
      set("comm.interfaces", entry);
    } else if (name == "btl_tcp_if_exclude") {
      set("comm.exclude_interfaces", entry);
    } else {
      result_.notices.push_back(fmt::format("{} is ignored: Rondo has no such setting", entry.key));
    }
  }

  Components read_components(const deck::Entry& entry) {
    Components components{.avoided = entry.value.starts_with('^')};
    const std::vector<std::string_view> names = split_items(std::string_view(entry.value).substr(components.avoided));
    if (names.empty()) entry.refuse("the list is empty");
    for (const std::string_view name : names) {
      if (name.starts_with('^')) entry.refuse("a ^ stands once, before the whole list");
      if (const std::optional<std::string_view> transport = transport_known_as(name)) {
        components.transports.insert(*transport);
      } else if (name != "self" && !components.avoided) {
        result_.notices.push_back(fmt::format("{} {} is ignored: Rondo has no such transport", entry.key, name));
      }
    }
    return components;
  }

  /// Open MPI reaches a card through either `btl` or `mtl`, and people close one way in order to take the other. So a
  /// transport is used if either asks for it, or else if `btl` allows it and `mtl` does not rule it out.
  void set_transports(const deck::Entry& entry) {
    std::vector<std::string_view> usable;
    for (const std::string_view transport : {"shm", "tcp", "verbs", "fabric"}) {
      // Without verbs beside it, fabric would take any provider, which nobody asks for by avoiding another component.
      const bool is_left = btl_.allows(transport) && (mtl_.allows(transport) || !mtl_.avoided) &&
                           (transport != "fabric" || std::ranges::count(usable, "verbs") > 0);
      if (btl_.asks_for(transport) || mtl_.asks_for(transport) || is_left) usable.push_back(transport);
    }
    if (usable.empty()) entry.refuse("this leaves no transport; Rondo knows sm, vader, tcp, mx, openib, ofi and psm2");
    set("comm.transport", entry, fmt::format("{}", fmt::join(usable, ",")));
  }

  void set_eager_limit(const deck::Entry& entry) {
    const std::size_t bytes = BytesType().parse(entry, {"", ""});
    if (bytes > comm::max_eager_bytes) {
      result_.notices.push_back(fmt::format("{} {} is lowered to {}, the most that Rondo allows", entry.key,
                                            entry.value, BytesType::show(comm::max_eager_bytes)));
    }
    set("comm.eager_limit", entry, std::to_string(std::min(bytes, comm::max_eager_bytes)));
  }

  TranslatedOptions result_;
  Components btl_;
  Components mtl_;
  std::optional<deck::Entry> last_selection_;
};

}  // namespace

bool is_mpirun_option(const std::string& word) { return spelling_of(word.substr(0, word.find('='))) != nullptr; }

std::vector<std::string> mpirun_option_names() {
  std::vector<std::string> names(spellings.size());
  std::ranges::transform(spellings, names.begin(), [](const Spelling& each) { return fmt::format("-{}", each.name); });
  return names;
}

std::optional<MpirunOption> take_mpirun_option(std::vector<std::string>& words) {
  const std::size_t equals = words.front().find('=');
  MpirunOption option = {words.front().substr(0, equals)};
  const Spelling* spelling = spelling_of(option[0]);
  if (spelling == nullptr || (equals != std::string::npos && spelling->values == 0)) return std::nullopt;

  if (equals != std::string::npos) option.push_back(words.front().substr(equals + 1));
  auto next = words.begin() + 1;
  while (!has_all_values(option, *spelling) && next != words.end()) option.push_back(*next++);
  if (is_rondos_own(option)) return std::nullopt;
  words.erase(words.begin(), next);
  return option;
}

TranslatedOptions translate(std::span<const MpirunOption> mpirun_options) {
  Translator translator;
  for (const MpirunOption& option : mpirun_options) translator.add(option);
  return std::move(translator).finish();
}

bool may_differ_between_parts(const Option& option) {
  constexpr std::array keys = {"launch.ranks", "launch.host", "launch.wdir", "launch.export"};
  return std::ranges::count(keys, option.key) > 0;
}

bool is_for_one_part(const Flag& flag) {
  return may_differ_between_parts(*flag.option) &&
         std::ranges::count(spellings_for_all_parts, without_dashes(flag.entry.key)) == 0;
}

}  // namespace rondo::launch
