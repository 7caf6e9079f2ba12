#include "comm/fabric/fabric_transport.hpp"

#include <sys/timerfd.h>

namespace rondo::comm {
namespace {

using namespace std::chrono_literals;

/// A peer that is stopped must leave buffers for the others.
constexpr int most_sends_each = RdmaDevice::send_buffers / 4;

/// A pause between polls is this share of the time for which nothing has happened, which bounds what it adds to a wait.
constexpr int pause_divisor = 8;
constexpr FabricTransport::Clock::duration shortest_pause = 50us;
constexpr FabricTransport::Clock::duration longest_pause = 20ms;

std::uint64_t random_token() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

}  // namespace

FabricTransport::FabricTransport(ProcessId self, std::shared_ptr<FabricDevice> device, const Settings& settings,
                                 std::function<void(std::string)> report_failure)
    : self_(self),
      device_(std::move(device)),
      host_timeout_(settings.host_timeout_seconds),
      report_failure_(std::move(report_failure)),
      info_{device_->address(), random_token(), device_->longest_send(), device_->longest_transfer()},
      timer_(checked(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")) {}

// Connecting.

void FabricTransport::add(ProcessId peer, std::string host, const PeerInfo& info) {
  const std::scoped_lock lock(device_->mutex());
  Connection connection{peer, std::move(host), info, device_->reserve_connection(), device_->add_peer(info.address)};
  connection.info.longest_send = std::min(info.longest_send, info_.longest_send);
  connection.info.longest_transfer = std::min(info.longest_transfer, info_.longest_transfer);
  connections_.emplace(peer, std::move(connection));
}

bool FabricTransport::try_send_probe(ProcessId peer) {
  const std::scoped_lock lock(device_->mutex());
  return try_post(connections_.at(peer), MessageKind::probe);
}

bool FabricTransport::has_received_probe(ProcessId peer) const {
  const std::scoped_lock lock(device_->mutex());
  return connections_.at(peer).received_probe;
}

void FabricTransport::conclude(ProcessId peer, bool is_used) {
  const std::scoped_lock lock(device_->mutex());
  Connection& connection = connections_.at(peer);
  if (!is_used) return connection.reservation.reset();
  if (connection.broken) report_broken(connection, "its probe failed");
  connection.is_on_trial = false;
  open_.insert(&connection);
  if (closed_ || connection.peer_has_left) deferred_.insert(&connection);
}

// Sending.

bool FabricTransport::try_send(ProcessId to, const Header& header, ConstBytes payload) {
  const std::scoped_lock lock(device_->mutex());
  Connection& connection = connections_.at(to);
  // What is still sent once either end has finalised is credit, which neither needs any more.
  if (closed_ || connection.peer_has_left) return true;
  const std::size_t longest = connection.info.longest_send - sizeof(MessagePrefix);
  return connection.writer.write(header, payload, longest, [&](FrameSlice slice) {
    return try_post(connection, MessageKind::stream, slice) ? slice[0].size() + slice[1].size() : 0;
  });
}

bool FabricTransport::try_post(Connection& connection, MessageKind kind, FrameSlice parts) {
  if (connection.broken || connection.sends == most_sends_each) return false;
  const MessagePrefix prefix{connection.info.token, static_cast<std::uint32_t>(self_), kind, connection.next_number};
  const bool is_stream = kind == MessageKind::stream;
  const std::optional<int> completions =
      device_->try_send(connection.address, connection.peer, is_stream ? Request::Kind::send : Request::Kind::control,
                        {payload_of(prefix), parts[0], parts[1]});
  if (!completions) return false;
  connection.sends += *completions;
  if (kind != MessageKind::probe) ++connection.next_number;
  connection.unchecked_seconds = is_stream ? std::optional(0) : std::nullopt;
  return had_traffic_ = true;
}

// Gets and puts.

Exposure FabricTransport::expose(ProcessId peer, const LocalMemory& memory, Access access) {
  const std::scoped_lock lock(device_->mutex());
  const auto [remote, registration] = device_->expose(memory, access, connections_.at(peer).info.longest_transfer);
  if (!registration) return {};
  ++transfers_;
  return {remote, {registration.get(), [this, kept = registration](const void* /*ended*/) {
                     const std::scoped_lock relock(device_->mutex());
                     --transfers_;
                   }}};
}

BytesMoved FabricTransport::get(ProcessId peer, const LocalMemory& into, const RemoteMemory& from, Handle id) {
  return start_transfer(peer, {true, into, from, id});
}

BytesMoved FabricTransport::put(ProcessId peer, const LocalMemory& from, const RemoteMemory& into, Handle id) {
  return RdmaDevice::is_worth_putting(from) ? start_transfer(peer, {false, from, into, id}) : 0;
}

BytesMoved FabricTransport::start_transfer(ProcessId peer, Transfer transfer) {
  const std::scoped_lock lock(device_->mutex());
  Connection& connection = connections_.at(peer);
  if (closed_ || connection.peer_has_left) return 0;
  Bytes& bytes = transfer.local.bytes;
  bytes = bytes.first(std::min<std::size_t>(bytes.size(), connection.info.longest_transfer));
  transfer.request = {.kind = Request::Kind::transfer, .peer = peer};
  connection.transfers.push_back(std::move(transfer));
  ++transfers_;
  if (!post_transfers(connection)) deferred_.insert(&connection);
  return std::nullopt;
}

bool FabricTransport::post_transfers(Connection& connection) {
  while (!connection.broken && !connection.transfers.empty() && !connection.transfers.front().is_posted) {
    auto& [is_get, local, remote, id, registration, is_posted, request] = connection.transfers.front();
    if (!registration) registration = device_->try_register_for_transfer(local, is_get);
    if (registration)
      return is_posted = device_->try_transfer(connection.address, is_get, local.bytes, *registration, remote, request);
    finish_first_transfer(connection, 0);
  }
  return true;
}

void FabricTransport::finish_first_transfer(Connection& connection, std::size_t bytes_moved) {
  finished_.emplace_back(connection.transfers.front().id, bytes_moved);
  connection.transfers.pop_front();
  --transfers_;
}

/// Only the end of the endpoint stops an operation that has been posted.
void FabricTransport::abort_transfers() noexcept {
  const std::scoped_lock lock(device_->mutex());
  if (transfers_ == 0) return;
  device_->shut_down();
  for (auto& [peer, connection] : connections_) {
    connection.broken = true;
    connection.transfers.clear();
  }
  deferred_.clear();
}

// Polling.

bool FabricTransport::poll(FrameSink& sink) {
  const std::scoped_lock lock(device_->mutex());
  was_polled_ = true;
  bool happened = !arrived_.empty();
  for (; !arrived_.empty(); arrived_.pop_front()) {
    const auto& [connection, bytes] = arrived_.front();
    connection->reader.feed(bytes, connection->peer, sink);
  }
  happened = advance(&sink) || happened || !finished_.empty();
  for (; !finished_.empty(); finished_.pop_front()) sink.complete(finished_.front().first, finished_.front().second);
  return happened;
}

void FabricTransport::make_progress() {
  const std::scoped_lock lock(device_->mutex());
  for (int round = 0; round < RdmaDevice::receive_buffers && advance(nullptr);) ++round;
}

FabricTransport::Clock::duration FabricTransport::make_progress_if_unattended() {
  const std::unique_lock lock(device_->mutex(), std::try_to_lock);
  if (!lock || std::exchange(was_polled_, false)) return longest_pause;
  make_progress();
  // These polls take the core from a process that computes.
  return std::max<Clock::duration>(time_to_next_poll(1ms), 250us);
}

void FabricTransport::announce_sleep() {
  const std::scoped_lock lock(device_->mutex());
  const itimerspec once{{}, {0, std::chrono::nanoseconds(time_to_next_poll(200us)).count()}};
  checked(::timerfd_settime(timer_.get(), 0, &once, nullptr), "set a timer");
}

FabricTransport::Clock::duration FabricTransport::time_to_next_poll(Clock::duration longest_when_busy) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(had_traffic_, false)) quiet_since_ = now;
  return std::clamp((now - quiet_since_) / pause_divisor, shortest_pause,
                    transfers_ > 0 ? longest_when_busy : longest_pause);
}

bool FabricTransport::advance(FrameSink* sink) {
  bool happened = device_->poll([&](const FabricDevice::Completion& completion) {
    const bool is_receive = completion.request != nullptr && completion.request->kind == Request::Kind::receive;
    is_receive ? receive(completion.received, sink) : retire(completion);
  });
  if (!deferred_.empty()) {
    const auto is_done = [&](Connection* each) { return post_transfers(*each) && continue_closing(*each); };
    happened = std::erase_if(deferred_, is_done) > 0 || happened;
  }
  had_traffic_ = had_traffic_ || happened;
  return happened;
}

void FabricTransport::receive(ConstBytes message, FrameSink* sink) {
  const auto prefix = value_in<MessagePrefix>(message);
  const auto entry = connections_.find(ProcessId{prefix.sender});
  if (message.size() < sizeof prefix || prefix.token != info_.token || entry == connections_.end()) return;
  Connection& connection = entry->second;
  if (prefix.kind == MessageKind::probe) return void(connection.received_probe = true);

  connection.resequencer.add(prefix.number, message, [&](ConstBytes next) {
    const ConstBytes bytes = next.subspan(sizeof prefix);
    if (value_in<MessagePrefix>(next).kind == MessageKind::last) {
      connection.peer_has_left = true;
      deferred_.insert(&connection);
    } else if (sink != nullptr) {
      connection.reader.feed(bytes, connection.peer, *sink);
    } else {
      arrived_.emplace_back(&connection, std::vector(bytes.begin(), bytes.end()));
    }
  });
}

void FabricTransport::retire(const FabricDevice::Completion& completion) {
  if (completion.request == nullptr) {
    if (!closed_) report_failure_(fmt::format("{} could not deliver a message: {}", device_->name(), completion.error));
    return;
  }
  Connection& connection = connections_.at(completion.request->peer);
  const Request::Kind kind = completion.request->kind;
  if (kind != Request::Kind::transfer) --connection.sends;

  if (!completion.error.empty()) {
    // If only the last message has failed, all else has arrived and the peer has merely gone.
    if (kind == Request::Kind::control && connection.sent_last && connection.sends == 0 && !connection.broken)
      connection.peer_has_left = true;
    if (!std::exchange(connection.broken, true) && !connection.peer_has_left && !connection.is_on_trial)
      report_broken(connection, completion.error);
  } else if (kind == Request::Kind::transfer) {
    finish_first_transfer(connection, connection.transfers.front().local.bytes.size());
    if (!post_transfers(connection)) deferred_.insert(&connection);
  }
}

/// Counting calls, and not reading the clock, leaves out any time for which this process was stopped.
void FabricTransport::check_for_losses() {
  const std::scoped_lock lock(device_->mutex());
  for (Connection* connection : open_) {
    std::optional<int>& unchecked = connection->unchecked_seconds;
    if (unchecked && ++*unchecked > 1 && !connection->peer_has_left) try_post(*connection, MessageKind::check);

    const std::optional<std::uint32_t> missing = connection->resequencer.missing();
    if (!missing || missing != connection->missing) connection->missing_seconds = 0;
    connection->missing = missing;
    if (connection->missing_seconds++ > host_timeout_.count() && !std::exchange(connection->broken, true))
      report_broken(*connection, "a message was lost");
  }
}

void FabricTransport::report_broken(const Connection& connection, std::string_view reason) const {
  report_failure_(
      fmt::format("the connection to rank {} on {} broke: {}", index_of(connection.peer), connection.host, reason));
}

// Closing.

void FabricTransport::close() {
  const std::scoped_lock lock(device_->mutex());
  closed_ = true;
  deferred_.insert(open_.begin(), open_.end());
}

bool FabricTransport::drained() const {
  const std::scoped_lock lock(device_->mutex());
  return closed_ && open_.empty();
}

/// A connection that broke under a peer that is still there stays open, until the report of it ends the job.
bool FabricTransport::continue_closing(Connection& connection) {
  if (!open_.contains(&connection) || !(closed_ || connection.peer_has_left)) return true;
  if (!connection.sent_last) connection.sent_last = try_post(connection, MessageKind::last);

  const bool is_idle = connection.sends == 0;
  const bool is_over = connection.peer_has_left && is_idle && (connection.sent_last || connection.broken);
  // The last message in either direction may be lost, since its sender ends. Nothing then depends on it any more.
  if (!connection.peer_has_left && (!is_idle || connection.broken)) {
    connection.half_closed_since.reset();
    return false;
  }
  if (!connection.half_closed_since) connection.half_closed_since = Clock::now();
  const auto patience = connection.peer_has_left ? 1s : host_timeout_;
  if (!is_over && Clock::now() - *connection.half_closed_since < patience) return false;

  if (is_over && !closed_) device_->remove_peer(connection.address);
  connection.reservation = nullptr;
  open_.erase(&connection);
  return true;
}

}  // namespace rondo::comm
