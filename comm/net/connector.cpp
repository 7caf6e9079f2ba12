#include "comm/net/connector.hpp"

#include <fmt/format.h>

#include <algorithm>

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
/// Long enough for the kernel to repeat a lost SYN, which it first does after a second.
constexpr double first_connect_seconds = 1.5;
/// For an address that may lead to a stranger who accepts and stays silent.
constexpr double unproven_greeting_seconds = 5;

}  // namespace

Connector::Connector(asio::io_context& loop, ProcessId self, const Settings& settings)
    : loop_(loop),
      self_(self),
      settings_(settings),
      switchboard_(self, {.call = [this](ProcessId peer, int failures) { call(peer, failures); },
                          .after = [this](double seconds, const auto& action) { after(seconds, action); }}) {}

std::string Connector::open_device(const Tenancy& tenancy, const Negotiator::Explain& on_fallback) {
  const auto device = std::make_shared<Device>(settings_, tenancy);
  completions_ = std::make_shared<Completions>(device);
  device_watch_.emplace(loop_, *completions_, [this](const std::string& what) { report_break(what); });
  negotiator_.emplace(loop_, device, settings_, on_fallback);
  return device->port().name();
}

std::uint16_t Connector::listen(const Secret& secret, PortRange ports) {
  secret_ = secret;
  return listener_.emplace(loop_, ports, secret, [this](const Note& note) { return answer(note); }).port();
}

void Connector::learn(const Directory& more) {
  sites_.insert(sites_.end(), more.sites.begin(), more.sites.end());
  for (const Contact& contact : more.contacts) contacts_[contact.process] = contact;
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

Path& Connector::path_to(ProcessId peer) {
  const Site& here = sites_[contacts_[self_].site];
  const std::uint32_t site = contacts_[peer].site;
  Path& path = paths_.try_emplace(site, here, sites_[site], last_proven_).first->second;
  if (!path.is_hopeless()) return path;
  throw Error(
      fmt::format("{} has no network address that --interfaces and --exclude-interfaces allow", sites_[site].host));
}

void Connector::call(ProcessId peer, int failures) {
  const Path& path = path_to(peer);
  Request request{self_, peer, {}, negotiator_.has_value()};
  sites_[contacts_[self_].site].host.copy(request.host.data(), request.host.size() - 1);
  // Calling a stalled peer again would only lengthen its queue, so on a settled path it has all the time it needs.
  const Call call{.address = path.address(),
                  .port = contacts_[peer].port,
                  .secret = secret_,
                  .request = Note(request),
                  .connect_seconds = first_connect_seconds * std::min(1 + failures / 2, 3),
                  .greeting_seconds = path.is_settled() ? 1e9 : unproven_greeting_seconds};
  call.place(loop_, [this, peer, address = call.address, failures](Call::Outcome outcome) {
    end_call(peer, address, failures, std::move(outcome));
  });
}

void Connector::end_call(ProcessId peer, const Address& address, int failures, Call::Outcome outcome) {
  const auto [verdict, has_device] = outcome.connection ? outcome.reply.as<Reply>() : Reply{Verdict::wrong_number};
  if (verdict == Verdict::wrong_number) {
    path_to(peer).doubt(address);
    note_failure(peer, failures + 1, outcome.connection ? address.text() + ": another rank answered" : outcome.failure);
  } else {
    path_to(peer).prove(address);
    last_proven_ = address;
  }
  if (verdict == Verdict::admitted && !switchboard_.is_connected(peer)) {
    take_up(peer, sites_[contacts_[peer].site].host, std::move(outcome.connection), Role::caller, has_device);
  }
  switchboard_.call_ended(peer, verdict == Verdict::admitted);
}

void Connector::note_failure(ProcessId peer, int failures, const std::string& reason) {
  if (switchboard_.is_connected(peer)) return;
  Trouble& trouble = troubles_[peer];
  trouble.reasons.insert(reason);
  // The clock alone would condemn a job that was suspended between two calls.
  const std::chrono::duration<double> lasted = std::chrono::steady_clock::now() - trouble.since;
  if (failures < 3 || lasted.count() < settings_.connect_timeout_seconds) return;
  throw Error(fmt::format(
      "cannot reach rank {} on {} after {} calls in {:.0f} s\n  {}\n  If a firewall is in the way, give the ports that "
      "it leaves open with --ports. --interfaces chooses the network.",
      index_of(peer), sites_[contacts_[peer].site].host, failures, lasted.count(), fmt::join(trouble.reasons, "\n  ")));
}

Listener::Answer Connector::answer(const Note& note) {
  const auto request = note.as<Request>();
  if (request.to != self_) return {Note(Reply{Verdict::wrong_number})};
  if (!switchboard_.admit(request.from)) return {Note(Reply{Verdict::declined})};
  return {Note(Reply{Verdict::admitted, negotiator_.has_value()}), [this, request](Descriptor socket) {
            const std::string host(request.host.begin(), std::ranges::find(request.host, '\0'));
            take_up(request.from, host, std::move(socket), Role::listener, request.has_device);
          }};
}

void Connector::take_up(ProcessId peer, const std::string& host, Descriptor socket, Role role, bool peer_has_device) {
  troubles_.erase(peer);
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
