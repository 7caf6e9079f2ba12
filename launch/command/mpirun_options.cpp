#include "launch/command/mpirun_options.hpp"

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

constexpr std::array spellings = {
    Spelling{"np", 1, "launch.ranks"},
    Spelling{"H", 1, "launch.host"},
    Spelling{"host", 1, "launch.host"},
    Spelling{"hosts", 1, "launch.host"},
    Spelling{"f", 1, "launch.hostfile"},
    Spelling{"hostfile", 1, "launch.hostfile"},
    Spelling{"machinefile", 1, "launch.hostfile"},
    Spelling{"byslot", 0, "launch.map_by", "slot"},
    Spelling{"bynode", 0, "launch.map_by", "node"},
    Spelling{"mca", 2},
    // These are accepted and ignored, since Rondo always allows both.
    Spelling{"oversubscribe", 0},
    Spelling{"allow-run-as-root", 0},
};

const Spelling* spelling_of(std::string_view word) {
  if (!word.starts_with('-')) return nullptr;
  const auto* const found = std::ranges::find(spellings, word.substr(word.starts_with("--") ? 2 : 1), &Spelling::name);
  return found != spellings.end() ? found : nullptr;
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
    if (option.size() <= spelling.values) {
      throw InputError(
          fmt::format("command line: {} needs {}", option[0], spelling.values == 1 ? "a value" : "a name and a value"));
    }
    if (spelling.name == "mca") return add_mca(option[1], {option[0] + " " + option[1], option[2], "command line"});
    if (spelling.key.empty()) return;
    set(spelling.key, {option[0], spelling.values == 1 ? option[1] : std::string(spelling.value), "command line"});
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
      if (name == "sm" || name == "vader" || name == "smcuda") {
        components.transports.insert("shm");
      } else if (name == "tcp") {
        components.transports.insert("tcp");
      } else if (name == "mx" || name == "openib") {
        components.transports.insert("verbs");
      } else if (name == "ofi" || name == "psm2") {
        components.transports.insert("fabric");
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

std::optional<MpirunOption> take_mpirun_option(std::vector<std::string>& words) {
  const std::size_t equals = words.front().find('=');
  MpirunOption option = {words.front().substr(0, equals)};
  const Spelling* spelling = spelling_of(option[0]);
  if (spelling == nullptr || (equals != std::string::npos && spelling->values == 0)) return std::nullopt;

  if (equals != std::string::npos) option.push_back(words.front().substr(equals + 1));
  auto next = words.begin() + 1;
  while (option.size() <= spelling->values && next != words.end()) option.push_back(*next++);
  words.erase(words.begin(), next);
  return option;
}

TranslatedOptions translate(std::span<const MpirunOption> mpirun_options) {
  Translator translator;
  for (const MpirunOption& option : mpirun_options) translator.add(option);
  return std::move(translator).finish();
}

}  // namespace rondo::launch
