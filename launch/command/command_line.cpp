#include "launch/command/command_line.hpp"

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <fmt/format.h>

#include <algorithm>

#include <rondo/error.hpp>

#include "launch/command/mpirun_options.hpp"
#include "launch/report/console.hpp"

namespace rondo::launch {
namespace {

namespace po = boost::program_options;

void add_flag(po::options_description& known, const std::string& names, std::string_view syntax) {
  if (syntax.empty()) {
    known.add_options()(names.c_str(), "");
  } else {
    known.add_options()(names.c_str(), po::value<std::string>(), "");
  }
}

po::options_description job_flags() {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const Option& option : option_table()) {
    add_flag(known, option.flag() + (letter_of(option).empty() ? "" : "," + letter_of(option)), option.syntax);
  }
  return known;
}

/// Takes all the words that are left, if the first is no option: those that follow a program are the program's.
std::vector<po::option> take_operands(std::vector<std::string>& words) {
  if (words.front().starts_with('-')) return {};
  std::vector<po::option> operands(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) operands[i].value = operands[i].original_tokens = {words[i]};
  words.clear();
  return operands;
}

/// Boost would read -np as -n p, so an option of mpirun is taken first, and passes through Boost as an unregistered
/// option.
std::vector<po::option> take_mpirun_option_or_operands(std::vector<std::string>& words) {
  const std::optional<MpirunOption> taken = take_mpirun_option(words);
  if (!taken) return take_operands(words);
  po::option option("", *taken);
  option.unregistered = true;
  return {option};
}

std::vector<po::option> parse_words(std::span<const std::string> words, const po::options_description& known,
                                    const po::detail::cmdline::style_parser& take_first) {
  // Abbreviations are off, since one that works today could break when an option is added.
  constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser({words.begin(), words.end()})
        .options(known)
        .style(style)
        .extra_style_parser(take_first)
        .run()
        .options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> flags;
    for (const auto& option : known.options()) flags.push_back("--" + option->long_name());
    if (take_first) std::ranges::move(mpirun_option_names(), std::back_inserter(flags));
    throw InputError(fmt::format("command line: unknown option {}{}; --help lists all", error.get_option_name(),
                                 deck::suggestion(error.get_option_name(), flags)));
  } catch (const po::error& error) {
    throw InputError(fmt::format("command line: {}", error.what()));
  }
}

}  // namespace

CommandLine::CommandLine(std::span<const std::string> words) : typed(words.begin(), words.end()) {
  std::vector<MpirunOption> mpirun_options;
  for (const po::option& word : parse_words(words, job_flags(), take_mpirun_option_or_operands)) {
    if (word.unregistered) {
      mpirun_options.push_back(word.value);
    } else if (word.string_key.empty()) {
      operands.push_back(word.value.front());
    } else if (word.string_key == "help") {
      help = true;
    } else {
      const auto option = std::ranges::find(option_table(), word.string_key, &Option::flag);
      const std::string name =
          word.original_tokens.front().starts_with("--") ? "--" + word.string_key : "-" + letter_of(*option);
      flags.push_back({&*option, {name, word.value.empty() ? "on" : word.value.front(), "command line"}});
    }
  }

  has_literal_operands = typed.size() > operands.size() && typed[typed.size() - operands.size() - 1] == "--";

  // mpirun's options go first, so that Rondo's own override them.
  const TranslatedOptions translation = translate(mpirun_options);
  flags.insert(flags.begin(), translation.flags.begin(), translation.flags.end());
  for (const std::string& notice : translation.notices) Console().report(notice);
}

CommandLine::CommandLine(std::span<const std::string> words, std::span<const VerbOption> known) {
  po::options_description options;
  options.add_options()("help,h", "");
  for (const VerbOption& each : known) add_flag(options, std::string(each.name), each.syntax);
  for (const po::option& word : parse_words(words, options, {})) {
    if (word.string_key.empty()) {
      operands.push_back(word.value.front());
    } else if (word.string_key == "help") {
      help = true;
    } else {
      given[word.string_key] = word.value.empty() ? "" : word.value.front();
    }
  }
}

std::string letter_of(const Option& option) {
  return option.key == "launch.ranks" ? "n" : option.key == "launch.export" ? "x" : "";
}

}  // namespace rondo::launch
