#include "comm/connect/connector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace rondo::comm {
namespace {

struct Request {
  ProcessId from;
  ProcessId to;
  /// The listener may not have heard of the caller yet.
  std::array<char, 31> host;
  bool has_device;
};

enum class Verdict : std::uint8_t {
  admitted,
  /// The pair has another connection, or is about to.
  declined,
  /// The address and port lead to another process of the job.
  wrong_number,
};

struct Reply {
  Verdict verdict;
  bool has_device = false;
};

constexpr double agents_head_start_seconds = 2;
/// For an address that may lead to a stranger who accepts and stays silent.
constexpr double unproven_greeting_seconds = 5;

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Connector::Connector(asio::io_context& loop, ProcessId self, const Settings& settings)
    : loop_(loop),
      self_(self),
      settings_(settings),
      switchboard_(self, settings.connect_timeout_seconds,
                   {.call = [this](ProcessId peer, double seconds) { call(peer, seconds); },
                    .after = [this](double seconds, const auto& action) { after(seconds, action); },
                    .seconds_now = steady_seconds,
                    .host_of = [this](ProcessId peer) { return host_of(peer); }}) {}

std::string Connector::open_device(const DeviceUsers& tenancy, const VerbsNegotiator::Explain& on_fallback) {
  const auto device = std::make_shared<Device>(settings_, tenancy);
  completions_ = std::make_shared<Completions>(device);
  device_watch_.emplace(loop_, *completions_, [this](const std::string& what) { report_break(what); });
  negotiator_.emplace(loop_, device, settings_, on_fallback);
  return device->port().name();
}

std::uint16_t Connector::listen(const Secret& secret, PortRange ports) {
  secret_ = secret;
  return listener_.emplace(loop_, ports, secret, [this](const HandshakePayload& note) { return answer(note); }).port();
}

void Connector::add_addresses(const PeerDirectory& more) {
  sites_.insert(sites_.end(), more.hosts.begin(), more.hosts.end());
  for (const PeerAddress& contact : more.peers) contacts_[contact.process] = contact;
  want_those_known();
}

void Connector::request(ProcessId peer) {
  asio::post(loop_, [this, peer] {
    unlisted_.push_back(peer);
    want_those_known();
  });
}

void Connector::want_those_known() {
  if (!knows(self_)) return;
  for (const ProcessId peer : std::exchange(unlisted_, {})) {
    knows(peer) ? switchboard_.want(peer) : unlisted_.push_back(peer);
  }
}

AddressSearch& Connector::path_to(ProcessId peer) {
  const HostAddresses& here = sites_[contacts_[self_].site];
  const std::uint32_t site = contacts_[peer].site;
  AddressSearch& path = paths_.try_emplace(site, here, sites_[site], last_proven_).first->second;
  if (!path.is_hopeless()) return path;
  throw Error(
      fmt::format("{} has no network address that --interfaces and --exclude-interfaces allow", sites_[site].host));
}

void Connector::call(ProcessId peer, double connect_seconds) {
  const AddressSearch& path = path_to(peer);
  Request request{self_, peer, {}, negotiator_.has_value()};
  host_of(self_).copy(request.host.data(), request.host.size() - 1);
  // Calling a stalled peer again would only lengthen its queue, so on a settled path it has all the time it needs.
  const ConnectAttempt call{.address = path.address(),
                            .port = contacts_[peer].port,
                            .secret = secret_,
                            .request = HandshakePayload(request),
                            .connect_seconds = connect_seconds,
                            .greeting_seconds = path.is_settled() ? 1e9 : unproven_greeting_seconds,
                            .host_timeout_seconds = settings_.host_timeout_seconds};
  call.start(loop_, [this, peer, address = call.address](ConnectAttempt::Outcome outcome) {
    end_call(peer, address, std::move(outcome));
  });
}

void Connector::end_call(ProcessId peer, const Address& address, ConnectAttempt::Outcome outcome) {
  const auto [verdict, has_device] = outcome.connection ? outcome.reply.as<Reply>() : Reply{Verdict::wrong_number};
  if (verdict == Verdict::wrong_number) {
    path_to(peer).doubt(address);
    return switchboard_.call_failed(peer,
                                    outcome.connection ? address.text() + ": another rank answered" : outcome.failure);
  }
  path_to(peer).prove(address);
  last_proven_ = address;
  if (verdict == Verdict::admitted && !switchboard_.is_connected(peer)) {
    take_up(peer, host_of(peer), std::move(outcome.connection), Role::caller, has_device);
  }
  switchboard_.call_ended(peer, verdict == Verdict::admitted);
}

Listener::Answer Connector::answer(const HandshakePayload& note) {
  const auto request = note.as<Request>();
  if (request.to != self_) return {HandshakePayload(Reply{Verdict::wrong_number})};
  if (!switchboard_.admit(request.from)) return {HandshakePayload(Reply{Verdict::declined})};
  return {HandshakePayload(Reply{Verdict::admitted, negotiator_.has_value()}), [this, request](Descriptor socket) {
            const std::string host(request.host.begin(), std::ranges::find(request.host, '\0'));
            take_up(request.from, host, std::move(socket), Role::listener, request.has_device);
          }};
}

void Connector::take_up(ProcessId peer, const std::string& host, Descriptor socket, Role role, bool peer_has_device) {
  const auto done = [this, peer, host](std::optional<QueuePair> queue_pair, Descriptor kept) {
    hand_over({peer, host, std::move(queue_pair), std::move(kept)});
  };
  if (!negotiator_ || !peer_has_device) return done(std::nullopt, std::move(socket));
  if (role == Role::listener) return negotiator_->follow(std::move(socket), host, done);
  negotiator_->lead(std::move(socket), host, done);
}

void Connector::hand_over(Connection connection) {
  if (counts_ != nullptr) ++(connection.queue_pair ? counts_->verbs : counts_->tcp);
  const std::scoped_lock lock(mutex_);
  connections_.push_back(std::move(connection));
  if (!has_connections_.exchange(true)) wake_();
}

std::vector<Connector::Connection> Connector::collect() {
  const std::scoped_lock lock(mutex_);
  has_connections_ = false;
  return std::exchange(connections_, {});
}

void Connector::report_break(const std::string& what) {
  asio::post(loop_, [this, what] { after(agents_head_start_seconds, [what] { throw Error(what); }); });
}

void Connector::after(double seconds, const std::function<void()>& action) {
  const auto timer = std::make_shared<Timer>(loop_);
  timer->start(seconds, [timer, action] { action(); });
}

}  // namespace rondo::comm
