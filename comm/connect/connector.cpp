#include "comm/connect/connector.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "comm/fabric/hardware.hpp"

namespace rondo::comm {
namespace {

struct ConnectRequest {
  ProcessId from;
  ProcessId to;
  /// The listener may not know the initiator's host yet.
  std::array<char, 31> host;
  Connector::DeviceKind device;
};

enum class ConnectResult : std::uint8_t {
  accepted,
  /// The pair has another connection, or is about to.
  declined,
  /// The address and port lead to another process of the job.
  wrong_process,
};

struct ConnectReply {
  ConnectResult result;
  Connector::DeviceKind device = Connector::DeviceKind::none;
};

constexpr double failure_delay_seconds = 2;
/// This limit is for an address that may lead to another program, which accepts and stays silent.
constexpr double challenge_timeout_seconds = 5;

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Connector::Connector(asio::io_context& loop, ProcessId self, const Settings& settings)
    : loop_(loop),
      self_(self),
      settings_(settings),
      manager_(self, settings.connect_timeout_seconds,
               {.start_attempt = [this](ProcessId peer, double seconds) { start_attempt(peer, seconds); },
                .after = [this](double seconds, const auto& action) { after(seconds, action); },
                .seconds_now = steady_seconds,
                .host_of = [this](ProcessId peer) { return host_of(peer); }}) {}

OpenedDevice Connector::open_device(const DeviceUsers& users, const Secret& secret, const OnFallback& on_fallback) {
  const Negotiator::Setup setup{loop_,
                                self_,
                                settings_,
                                users,
                                secret,
                                on_fallback_ = on_fallback,
                                [this](const std::string& what) { report_failure(what); },
                                [this](PeerConnection connection) { publish(std::move(connection)); }};
  std::vector<DeviceKind> kinds;
  if (wants_fabric(settings_.transports)) kinds.push_back(DeviceKind::fabric);
  if (settings_.transports.verbs) kinds.push_back(DeviceKind::verbs);

  std::vector<std::string> reasons;
  for (const DeviceKind kind : kinds) {
    try {
      negotiator_ = kind == DeviceKind::verbs ? open_verbs(setup) : open_fabric(setup);
      device_kind_ = kind;
      return {std::string(negotiator_->transport()->name()), negotiator_->device_name()};
    } catch (const Error& error) {
      reasons.emplace_back(error.what());
    }
  }
  throw Error(fmt::to_string(fmt::join(reasons, ", and ")));
}

std::uint16_t Connector::listen(const Secret& secret, PortRange ports, HostAddresses here, Callbacks callbacks) {
  secret_ = secret;
  here_ = std::move(here);
  callbacks_ = std::move(callbacks);
  listener_.emplace(loop_, ports, secret, [this](const HandshakePayload& payload) { return answer(payload); });
  for (const ProcessId peer : std::exchange(waiting_, {})) connect_or_look_up(peer);
  return listener_->port();
}

void Connector::add_addresses(const PeerDirectory& more) {
  addresses_.add(more);
  for (const PeerPort& peer : more.peers) {
    if (waiting_.erase(peer.process) > 0) connect_or_look_up(peer.process);
  }
}

void Connector::request(ProcessId peer) {
  asio::post(loop_, [this, peer] { connect_or_look_up(peer); });
}

void Connector::connect_or_look_up(ProcessId peer) {
  if (listener_ && (manager_.is_connected(peer) || addresses_.find(peer))) return manager_.request(peer);
  waiting_.insert(peer);
  if (listener_) callbacks_.look_up(peer);
}

AddressSearch& Connector::search_for(ProcessId peer) {
  const HostAddresses* there = addresses_.find(peer)->host;
  AddressSearch& search = searches_.try_emplace(there, here_, *there, last_working_).first->second;
  if (!search.is_exhausted()) return search;
  throw Error(fmt::format("{} has no network address that --interfaces and --exclude-interfaces allow", there->host));
}

void Connector::start_attempt(ProcessId peer, double connect_seconds) {
  const AddressSearch& search = search_for(peer);
  ConnectRequest request{self_, peer, {}, device_kind_};
  here_.host.copy(request.host.data(), request.host.size() - 1);
  // Another attempt would only lengthen a stalled peer's queue, so at a known address it has all the time it needs.
  const ConnectAttempt attempt{.address = search.address(),
                               .port = addresses_.find(peer)->port,
                               .secret = secret_,
                               .request = HandshakePayload(request),
                               .connect_seconds = connect_seconds,
                               .challenge_seconds = search.is_settled() ? 1e9 : challenge_timeout_seconds,
                               .host_timeout_seconds = settings_.host_timeout_seconds};
  attempt.start(loop_, [this, peer, address = attempt.address](ConnectAttempt::Outcome outcome) {
    finish_attempt(peer, address, std::move(outcome));
  });
}

void Connector::finish_attempt(ProcessId peer, const Address& address, ConnectAttempt::Outcome outcome) {
  const auto [result, device] =
      outcome.connection ? outcome.reply.as<ConnectReply>() : ConnectReply{ConnectResult::wrong_process};
  const bool is_kept = result == ConnectResult::accepted && !manager_.is_connected(peer);
  if (outcome.connection && !is_kept) reset_on_close(outcome.connection.get());
  if (result == ConnectResult::wrong_process) {
    search_for(peer).note_failure(address);
    return manager_.attempt_failed(peer,
                                   outcome.connection ? address.text() + ": another rank answered" : outcome.failure);
  }
  search_for(peer).note_success(address);
  last_working_ = address;
  if (is_kept) {
    choose_transport({peer, host_of(peer), std::move(outcome.connection)}, Role::initiator, device);
  }
  manager_.attempt_ended(peer, result == ConnectResult::accepted);
}

Listener::Answer Connector::answer(const HandshakePayload& payload) {
  const auto request = payload.as<ConnectRequest>();
  if (request.to != self_) return {HandshakePayload(ConnectReply{ConnectResult::wrong_process})};
  if (!manager_.accept(request.from)) return {HandshakePayload(ConnectReply{ConnectResult::declined})};
  return {HandshakePayload(ConnectReply{ConnectResult::accepted, device_kind_}), [this, request](Descriptor socket) {
            const std::string host(request.host.begin(), std::ranges::find(request.host, '\0'));
            choose_transport({request.from, host, std::move(socket)}, Role::listener, request.device);
          }};
}

void Connector::choose_transport(PeerConnection connection, Role role, DeviceKind of_peer) {
  callbacks_.on_connected(connection.peer);
  if (negotiator_ && of_peer == device_kind_) return negotiator_->negotiate(role, std::move(connection));
  if (device_kind_ == DeviceKind::verbs && of_peer == DeviceKind::fabric)
    on_fallback_(FallbackReason::no_path, fmt::format("the ranks use verbs, and those on {} fabric", connection.host));
  publish(std::move(connection));
}

void Connector::publish(PeerConnection connection) {
  if (counts_ != nullptr)
    ++(connection.socket ? counts_->tcp : device_kind_ == DeviceKind::verbs ? counts_->verbs : counts_->fabric);
  const std::scoped_lock lock(mutex_);
  connections_.push_back(std::move(connection));
  if (!has_connections_.exchange(true)) wake_();
}

std::vector<PeerConnection> Connector::collect() {
  const std::scoped_lock lock(mutex_);
  has_connections_ = false;
  return std::exchange(connections_, {});
}

void Connector::report_failure(const std::string& what) {
  asio::post(loop_, [this, what] { after(failure_delay_seconds, [what] { throw Error(what); }); });
}

void Connector::after(double seconds, const std::function<void()>& action) {
  const auto timer = std::make_shared<Timer>(loop_);
  timer->start(seconds, [timer, action] { action(); });
}

}  // namespace rondo::comm
