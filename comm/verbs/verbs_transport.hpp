#pragma once

#include <functional>
#include <list>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "comm/rdma/rdma_transport.hpp"
#include "comm/transport/frame_stream.hpp"
#include "comm/verbs/completions.hpp"
#include "comm/verbs/queue_pair.hpp"

namespace rondo::comm {

/// Moves frames over queue pairs that it is given, as a stream of bytes cut to the length of the receive buffers.
///
/// A frame that has been posted arrives with no further call, since the device waits out a receiver that has run out of
/// buffers. A receiver frees each buffer as it polls, and that needs nothing from anyone, so no state of credits can
/// stall the transport.
///
/// A get is an RDMA read, and a put an RDMA write.
class VerbsTransport final : public RdmaTransport {
 public:
  /// `report_failure` is told of a connection that has failed. Nothing sent on it completes any more.
  VerbsTransport(ProcessId self, std::shared_ptr<Completions> completions,
                 std::function<void(std::string)> report_failure);

  void add(ProcessId peer, std::string host, QueuePair queue_pair);

  std::string_view name() const override { return "verbs"; }
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;
  int wake_descriptor() const override { return device_.wake_descriptor(); }
  void announce_sleep() override { device_.arm_completion_queue(); }

  Exposure expose(ProcessId peer, const LocalMemory& memory, Access access) override;
  BytesMoved get(ProcessId peer, const LocalMemory& into, const RemoteMemory& from, Handle id) override;
  BytesMoved put(ProcessId peer, const LocalMemory& from, const RemoteMemory& into, Handle id) override;
  void abort_transfers() noexcept override;

  void close() override;
  bool drained() const override { return closed_ && open_.empty(); }

 private:
  /// The immediate data of a send holds its kind and its sender. Each end's last send is a `disconnect`.
  enum class SendKind : std::uint8_t { stream, disconnect };

  /// A get or a put.
  struct RdmaTransfer {
    ibv_wr_opcode opcode;
    LocalMemory local;
    RemoteMemory remote;
    Handle id;
    /// The local memory is registered once the transfer has been posted.
    Registration registration = nullptr;
  };

  /// The peer may send on it before the queue pair has been added here.
  struct Connection {
    ProcessId peer{};
    std::string host;
    std::unique_ptr<QueuePair> queue_pair;
    /// The requests that are not known to have completed, and those of them since the last signalled one.
    int requests = 0;
    int unsignalled = 0;
    bool sent_disconnect = false;
    bool peer_has_left = false;
    bool broken = false;

    FrameWriter writer;
    FrameReader reader;

    /// Only the first is posted, which bounds the memory that a connection locks.
    std::list<RdmaTransfer> transfers;
    /// The peer may get or put while any `Exposure` to it lives.
    int exposures = 0;
  };

  Connection& connection_to(ProcessId peer);
  bool has_room(const Connection& connection) const;
  bool try_post(Connection& connection, SendKind kind, FrameSlice parts);
  std::uint64_t count_request(Connection& connection, bool signalled, int buffer);

  BytesMoved start_transfer(Connection& connection, RdmaTransfer transfer);
  /// Fails if the local memory cannot be registered.
  bool try_post_first_transfer(Connection& connection);
  void finish_first_transfer(Connection& connection, bool has_succeeded, FrameSink& sink);

  void receive(std::uint32_t immediate, ConstBytes bytes, FrameSink& sink);
  void retire(const ibv_wc& completion, FrameSink& sink);
  /// Posts what the connection has deferred, and tells whether there was room for all of it.
  bool post_deferred(Connection& connection, FrameSink& sink);
  void release_if_over(Connection& connection);

  ProcessId self_;
  std::shared_ptr<Completions> completions_;
  const Device& device_;
  std::function<void(std::string)> report_failure_;
  std::unordered_map<ProcessId, Connection> connections_;
  /// These connections have a transfer or a disconnect to post.
  std::unordered_set<Connection*> deferred_;
  /// These connections still need this process.
  std::unordered_set<Connection*> open_;
  std::vector<int> free_buffers_;
  int requests_ = 0;
  int unsignalled_ = 0;
  bool closed_ = false;
};

}  // namespace rondo::comm
