#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "comm/base/settings.hpp"
#include "comm/connect/host_addresses.hpp"
#include "launch/deck/deck.hpp"
#include "launch/hosts/host.hpp"
#include "topology/placement/placement.hpp"

namespace rondo::launch {

inline constexpr int max_ranks = 1 << 24;

enum class Preconnect { automatic, ring, lazy };

/// All that a user may choose about how a job is run. The initial values are the defaults.
struct Options {
  std::optional<int> ranks;
  /// The slots of every host, whatever a list or a scheduler says.
  std::optional<int> ranks_per_host;
  topology::Policy placement;
  bool tag_output = false;
  std::optional<double> timeout_seconds;
  std::optional<double> grace_seconds;
  bool restart = false;
  int retries = 0;
  /// Whether the job starts fewer than `ranks` ranks if slots are lacking, as it does after losing a host.
  bool ranks_may_shrink = false;

  /// The hosts that the user named, in a list or a file.
  std::vector<Host> hosts;
  std::vector<Host> excluded_hosts;
  /// The words of the command that logs in to a host. With none, Rondo uses the scheduler's, or ssh.
  std::vector<std::string> rsh;
  /// Variables for every rank, as "NAME=value".
  std::vector<std::string> exports;
  /// Where the ranks start, if not in the current folder.
  std::optional<std::string> folder;
  bool ship = false;
  /// How long an agent may take to report, once it has been started.
  double start_timeout_seconds = 30;

  comm::Settings comm;
  comm::InterfaceFilter interfaces;
  Preconnect preconnect = Preconnect::automatic;
  /// While all pairs connect at the start: the most connects that are in flight to one host.
  int connect_window = 64;
  /// While all pairs connect at the start: how many peers each rank connects to between barriers.
  int preconnect_barrier = 64;
};

/// One row of the table in options.cpp. The row "launch.map_by" is that deck key, --map-by and RONDO_MAP_BY.
struct Option {
  std::string key;
  /// What a value looks like. A switch has none, since it needs no value on the command line.
  std::string syntax;
  std::string default_value;
  std::string_view help;
  /// Numbers are expressions over the constants of `deck`.
  std::function<void(Options&, const deck::Entry&, const deck::Deck& deck)> set;

  std::string flag() const;
  std::string variable() const;
};

std::span<const Option> option_table();

/// A value given to an option.
struct Flag {
  const Option* option;
  deck::Entry entry;
};

/// Whether it gives a list of hosts or a hostfile.
bool names_hosts(const Flag& flag);

/// The command line, which includes the deck's overrides, beats the environment, which beats the deck.
/// A bad value in any of them, or an unknown key in [launch] or [comm], throws an `InputError` that names its place.
Options resolve_options(const deck::Deck& deck = {"", ""}, std::span<const Flag> flags = {});

}  // namespace rondo::launch
