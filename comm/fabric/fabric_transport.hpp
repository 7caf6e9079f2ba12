#pragma once

#include <chrono>
#include <deque>
#include <list>
#include <unordered_map>
#include <unordered_set>

#include "comm/fabric/fabric_device.hpp"
#include "comm/fabric/resequencer.hpp"
#include "comm/rdma/rdma_transport.hpp"
#include "comm/transport/frame_stream.hpp"

namespace rondo::comm {

/// Moves frames through libfabric, as a stream of bytes cut into numbered messages. A get is an RMA read, and a put an
/// RMA write. Each end has a last message, which the other end answers with its own.
///
/// Providers move nothing unless both ends poll. So the service thread polls while the process computes, and keeps
/// what arrives. Credits bound how much. Any thread may call.
class FabricTransport final : public RdmaTransport {
 public:
  using Clock = std::chrono::steady_clock;

  /// What the other end needs to know.
  struct PeerInfo {
    FabricDevice::Address address{};
    /// An endpoint takes messages from anyone, so it drops those that do not start with this secret number.
    std::uint64_t token = 0;
    std::uint64_t longest_send = 0;
    std::uint64_t longest_transfer = 0;
  };

  /// `report_failure` is told of a connection that has failed. Nothing sent on it completes any more.
  FabricTransport(ProcessId self, std::shared_ptr<FabricDevice> device, const Settings& settings,
                  std::function<void(std::string)> report_failure);
  ~FabricTransport() override { device_->shut_down(); }

  // These calls are for the service thread.

  const PeerInfo& info() const { return info_; }
  /// Throws an `Error` if a budget or the provider refuses. The connection is on trial until `conclude`.
  void add(ProcessId peer, std::string host, const PeerInfo& info);
  /// A probe shows that messages get through. Tells whether there was room for it.
  bool try_send_probe(ProcessId peer);
  bool has_received_probe(ProcessId peer) const;
  void conclude(ProcessId peer, bool is_used);
  /// Polls, for the sake of the provider alone.
  void make_progress();
  /// Does so unless the process is polling by itself, and returns the time until the next call.
  Clock::duration make_progress_if_unattended();
  /// A send may complete at once and still be lost with its link. So a connection that has fallen quiet gets a `check`,
  /// which either fails or shows the peer a gap in the numbers. Call it once a second.
  void check_for_losses();

  // These calls are for the thread that communicates.

  std::string_view name() const override { return "fabric"; }
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;
  int wake_descriptor() const override { return timer_.get(); }
  void announce_sleep() override;

  Exposure expose(ProcessId peer, const LocalMemory& memory, Access access) override;
  BytesMoved get(ProcessId peer, const LocalMemory& into, const RemoteMemory& from, Handle id) override;
  BytesMoved put(ProcessId peer, const LocalMemory& from, const RemoteMemory& into, Handle id) override;
  void abort_transfers() noexcept override;

  void close() override;
  bool drained() const override;

 private:
  using Request = FabricDevice::Request;

  /// All but a probe are numbered.
  enum class MessageKind : std::uint8_t { stream, probe, check, last };

  struct MessagePrefix {
    std::uint64_t token;
    std::uint32_t sender : 30;
    MessageKind kind : 2;
    std::uint32_t number;
  };

  /// A get or a put.
  struct Transfer {
    bool is_get;
    LocalMemory local;
    RemoteMemory remote;
    Handle id;
    Registration registration = nullptr;
    bool is_posted = false;
    Request request = {};
  };

  struct Connection {
    ProcessId peer;
    std::string host;
    PeerInfo info;
    Budget::Reservation reservation;
    fi_addr_t address;

    bool is_on_trial = true;
    bool received_probe = false;
    bool sent_last = false;
    bool peer_has_left = false;
    bool broken = false;
    /// Since then, all that is missing for the connection's end is the peer's last message, or else this one's arrival.
    std::optional<Clock::time_point> half_closed_since = std::nullopt;

    /// These sends have not completed.
    int sends = 0;
    std::uint32_t next_number = 0;
    /// The seconds for which the latest part of the stream has had no `check` behind it.
    std::optional<int> unchecked_seconds = std::nullopt;
    /// The message that is missing from the peer, and for how many seconds it has been.
    std::optional<std::uint32_t> missing = std::nullopt;
    int missing_seconds = 0;
    FrameWriter writer = {};
    Resequencer resequencer = {};
    FrameReader reader = {};
    /// Only the first is posted, which bounds the memory that a connection locks.
    std::list<Transfer> transfers = {};
  };

  bool try_post(Connection& connection, MessageKind kind, FrameSlice parts = {});
  BytesMoved start_transfer(ProcessId peer, Transfer transfer);
  void finish_first_transfer(Connection& connection, std::size_t bytes_moved);

  /// Without a sink, it keeps what has arrived.
  bool advance(FrameSink* sink);
  void receive(ConstBytes message, FrameSink* sink);
  void report_broken(const Connection& connection, std::string_view reason) const;
  void retire(const FabricDevice::Completion& completion);
  /// Each tells whether it has done all that the connection had waiting.
  bool post_transfers(Connection& connection);
  bool continue_closing(Connection& connection);
  Clock::duration time_to_next_poll(Clock::duration longest_when_busy);

  ProcessId self_;
  std::shared_ptr<FabricDevice> device_;
  std::chrono::duration<double> host_timeout_;
  std::function<void(std::string)> report_failure_;
  PeerInfo info_;
  Descriptor timer_;

  std::unordered_map<ProcessId, Connection> connections_;
  /// These connections have a transfer to post, or are closing.
  std::unordered_set<Connection*> deferred_;
  /// These connections still need this process.
  std::unordered_set<Connection*> open_;
  /// The sink has yet to get these bytes and results.
  std::deque<std::pair<Connection*, std::vector<std::byte>>> arrived_;
  std::deque<std::pair<Handle, std::size_t>> finished_;

  /// The gets, puts and exposures that are under way. A peer's transfer needs polls here, and shows in none.
  int transfers_ = 0;
  bool was_polled_ = false;
  bool had_traffic_ = true;
  Clock::time_point quiet_since_;
  bool closed_ = false;
};

}  // namespace rondo::comm
