#include "launch/remote/launcher_contact.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

#include <chrono>
#include <sstream>
#include <thread>

#include "comm/connect/connect_attempt.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/protocol/wire.hpp"

namespace rondo::launch {
namespace {

/// A ticket is this word, the version, and the rest. That never changes, so that any two versions can tell they differ.
constexpr std::string_view ticket_mark = "rondo-ticket";

comm::ConnectAttempt::Outcome place_and_wait(const comm::ConnectAttempt& call) {
  comm::asio::io_context loop(1);
  comm::ConnectAttempt::Outcome result;
  call.start(loop, [&](comm::ConnectAttempt::Outcome outcome) { result = std::move(outcome); });
  loop.run();
  return result;
}

}  // namespace

std::string LauncherContact::text() const {
  std::string bytes;
  wire::write(bytes, *this);
  return fmt::format("{} {} {}", ticket_mark, version, boost::algorithm::hex(bytes));
}

LauncherContact LauncherContact::parse(std::string_view text) {
  std::string mark;
  std::string its_version;
  std::string digits;
  std::istringstream(std::string(text)) >> mark >> its_version >> digits;
  const InputError no_ticket("the agent found no ticket on its standard input, which --rsh must pass on unread");
  if (mark != ticket_mark) throw InputError(no_ticket);
  if (its_version != version) {
    throw Error(fmt::format("this is Rondo {}, and the launcher is {}; install the same on every host, or use --ship",
                            version, its_version));
  }
  try {
    const std::string bytes = boost::algorithm::unhex(digits);
    std::string_view unread = bytes;
    LauncherContact ticket;
    wire::read(unread, ticket);
    return ticket;
  } catch (const std::exception&) {
    throw InputError(no_ticket);
  }
}

Descriptor call_launcher(std::string_view ticket, int node) {
  using Seconds = std::chrono::duration<double>;
  const auto [launcher, port, secret, patience_seconds] = LauncherContact::parse(ticket);
  const auto deadline = std::chrono::steady_clock::now() + Seconds(patience_seconds);
  const comm::HostAddresses here = comm::local_addresses({});
  const std::vector<comm::Address> routes = comm::routes(here, launcher);
  const std::string trouble = fmt::format("{} cannot reach the launcher on {}", here.host, launcher.host);
  if (routes.empty()) throw Error(trouble + ", which has no network address that the job may use");

  for (int round = 1;; ++round) {
    // A route that swallows packets must not use up the time of the others.
    const double seconds = std::min<double>(round, patience_seconds / routes.size());
    std::string failures;
    for (const comm::Address& address : routes) {
      comm::ConnectAttempt::Outcome outcome =
          place_and_wait({address, port, secret, comm::HandshakePayload(node), seconds, 2 * seconds});
      if (outcome.connection && outcome.reply.as<bool>()) return std::move(outcome.connection);
      if (outcome.connection) throw Error(fmt::format("the launcher on {} expects no such agent", launcher.host));
      failures += "\n  " + outcome.failure;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(
          fmt::format("{}{}\n  If a firewall is in the way, name the open ports with --ports.", trouble, failures));
    }
    std::this_thread::sleep_for(Seconds(start_backoff.seconds(round, std::random_device())));
  }
}

}  // namespace rondo::launch
