#include "app_api/job/command_line.hpp"

#include <boost/program_options.hpp>
#include <fmt/format.h>

#include <filesystem>

#include <rondo/error.hpp>

namespace rondo::job {

CommandLine::CommandLine(int argc, char** argv) : program(std::filesystem::path(argv[0]).filename()) {
  namespace po = boost::program_options;
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("{}; see {} --help", reason, program));
  };

  po::options_description options;
  options.add_options()("help,h", po::bool_switch(&help))("check", po::bool_switch(&check))("ranks", po::value<int>());
  try {
    constexpr int no_abbreviations = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    const auto parsed = po::command_line_parser(argc, argv).options(options).style(no_abbreviations).run();
    po::variables_map given;
    po::store(parsed, given);
    po::notify(given);
    if (given.count("ranks") > 0) ranks = given["ranks"].as<int>();
    overrides = po::collect_unrecognized(parsed.options, po::include_positional);
  } catch (const po::error& error) {
    refuse(error.what());
  }

  if (help) return;
  if (ranks && !check) refuse("--ranks goes with --check; to run on N ranks, use rondo run -n N");
  if (ranks && *ranks < 1) refuse("--ranks must be at least 1");
  if (overrides.empty()) refuse("no deck was given");
  deck = overrides.front();
  overrides.erase(overrides.begin());
}

}  // namespace rondo::job
