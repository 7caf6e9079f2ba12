#include "launch/remote/launcher_contact.hpp"

#include <fmt/format.h>

#include <chrono>
#include <sstream>
#include <thread>

#include "comm/connect/connect_attempt.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

/// Every release starts the text with this word and the version, so that any two can tell that they differ.
constexpr std::string_view contact_mark = "rondo-ticket";

comm::ConnectAttempt::Outcome connect_and_wait(const comm::ConnectAttempt& attempt) {
  comm::asio::io_context loop(1);
  comm::ConnectAttempt::Outcome result;
  attempt.start(loop, [&](comm::ConnectAttempt::Outcome outcome) { result = std::move(outcome); });
  loop.run();
  return result;
}

}  // namespace

std::string LauncherContact::text() const {
  return fmt::format("{} {} {}", contact_mark, version, wire::to_hex(*this));
}

LauncherContact LauncherContact::parse(std::string_view text) {
  std::string mark;
  std::string its_version;
  std::string digits;
  std::istringstream(std::string(text)) >> mark >> its_version >> digits;
  const InputError no_contact(
      "the agent found no address of the launcher on its standard input, which --rsh must pass on unread");
  if (mark != contact_mark) throw InputError(no_contact);
  if (its_version != version) {
    throw Error(fmt::format("this is Rondo {}, and the launcher is {}; install the same on every host, or use --ship",
                            version, its_version));
  }
  try {
    return wire::from_hex<LauncherContact>(digits);
  } catch (const std::exception&) {
    throw InputError(no_contact);
  }
}

Descriptor connect_to_launcher(std::string_view contact, int agent_id) {
  using Seconds = std::chrono::duration<double>;
  const auto [launcher, port, secret, timeout_seconds] = LauncherContact::parse(contact);
  const auto deadline = std::chrono::steady_clock::now() + Seconds(timeout_seconds);
  const comm::HostAddresses here = comm::local_addresses({});
  const std::vector<comm::Address> routes = comm::routes(here, launcher);
  const std::string problem = fmt::format("{} cannot reach the launcher on {}", here.host, launcher.host);
  if (routes.empty()) throw Error(problem + ", which has no network address that the job may use");

  for (int round = 1;; ++round) {
    // A route that swallows packets must not use up the time of the others.
    const double seconds = std::min<double>(round, timeout_seconds / routes.size());
    std::string failures;
    for (const comm::Address& address : routes) {
      comm::ConnectAttempt::Outcome outcome =
          connect_and_wait({address, port, secret, comm::HandshakePayload(agent_id), seconds, 2 * seconds});
      if (outcome.connection && outcome.reply.as<bool>()) return std::move(outcome.connection);
      if (outcome.connection) throw Error(fmt::format("the launcher on {} expects no such agent", launcher.host));
      failures += "\n  " + outcome.failure;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(
          fmt::format("{}{}\n  If a firewall is in the way, name the open ports with --ports.", problem, failures));
    }
    std::this_thread::sleep_for(Seconds(start_backoff.seconds(round, std::random_device())));
  }
}

}  // namespace rondo::launch
