#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "launch/command/verbs.hpp"
#include "launch/protocol.hpp"
#include "topology/affinity.hpp"

namespace rondo::launch {
namespace {

struct Verb {
  std::string_view name;
  std::string_view operands;
  /// A verb that is not for users has none.
  std::string_view summary;
  int (*act)(const CommandLine&);
  /// A verb that has none takes the options of a job.
  std::span<const Switch> switches = {};
};

constexpr std::array status_switches = {Switch{"stacks", "add the ranks' stack traces"},
                                        Switch{"json", "print every rank, for a script"}};

constexpr std::array verb_table = {
    Verb{"run", "{PROGRAM [arguments] | [PROGRAM] DECK [key=value ...]}", "start a job", verbs::run},
    Verb{"check", "[PROGRAM] DECK [key=value ...]", "validate a deck and estimate its memory", verbs::check},
    Verb{"plan", "[[PROGRAM] DECK [key=value ...]]", "show who would run where, and start nothing", verbs::plan},
    Verb{"bench", "{pair | crowd | spawned}",
         "time messages between 2 ranks, or collectives among 8, or among 2 and 6 that they spawn", verbs::bench},
    Verb{"doctor", "[HOST ...]", "examine hosts and the network between them, and say what to mend", verbs::doctor},
    Verb{"status", "[JOB]", "list your live jobs, or show what the ranks of one are doing", verbs::status,
         status_switches},
    Verb{"agent", "", "", verbs::agent},
    Verb{"lead", "", "", verbs::lead},
    Verb{"adopt", "", "", verbs::adopt},
    Verb{"remote-agent", "", "", verbs::remote_agent},
    Verb{"bench-rank", "", "", verbs::bench_rank},
    Verb{"doctor-rank", "", "", verbs::doctor_rank},
};

std::string usage_of(const Verb& verb) {
  return fmt::format("  rondo {} [options] {}\n      {}\n", verb.name, verb.operands, verb.summary);
}

std::string usage() {
  std::string text = "Usage:\n";
  for (const Verb& verb : verb_table) {
    if (!verb.summary.empty()) text += usage_of(verb);
  }
  return text + "  rondo --help | --version\n";
}

const Verb& find_verb(std::string_view name) {
  const auto* const verb = std::ranges::find(verb_table, name, &Verb::name);
  if (verb != verb_table.end()) return *verb;
  std::vector<std::string> names;
  for (const Verb& each : verb_table) {
    if (!each.summary.empty()) names.emplace_back(each.name);
  }
  throw InputError(fmt::format("command line: unknown verb {}; the nearest is {}, and --help lists all", name,
                               deck::nearest(name, names)));
}

int dispatch(std::span<const std::string> words) {
  if (words.empty()) {
    fmt::print(stderr, "{}", usage());
    return exit_status::bad_input;
  }
  if (words[0] == "--version") {
    fmt::print("rondo {}\n", version);
  } else if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    fmt::print("{}\n{}", usage(), describe_options());
  } else {
    const Verb& verb = find_verb(words[0]);
    const CommandLine line =
        verb.switches.empty() ? CommandLine(words.subspan(1)) : CommandLine(words.subspan(1), verb.switches);
    if (!line.help) return verb.act(line);
    fmt::print("Usage:\n{}\n{}", usage_of(verb), verb.switches.empty() ? describe_options() : "");
    for (const Switch& each : verb.switches) fmt::print("  --{}\n      {}\n", each.name, each.help);
  }
  return 0;
}

/// If one of them were closed, the next socket would take its number, and with it the job's input or output.
void open_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "open /dev/null");
  }
}

}  // namespace
}  // namespace rondo::launch

int main(int argc, char** argv) {
  using namespace rondo::launch;
  try {
    open_standard_streams();
    rondo::topology::restore_inherited_affinity();
    return dispatch(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    const Failure failure = failure_from(error);
    Console().report(failure.report);
    return failure.status;
  }
}
