#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "comm/transport/frame_stream.hpp"
#include "comm/verbs/completions.hpp"
#include "comm/verbs/pins.hpp"
#include "comm/verbs/queue_pair.hpp"

namespace rondo::comm {

/// Moves frames over queue pairs that it is given, as a stream of bytes cut to the length of the receive buffers.
///
/// A long payload is lent instead: the peer reads it into place, and only then does the stream go on. Whatever has been
/// posted arrives with no further call, since the device waits out a receiver that has run out of buffers. A receiver
/// frees each buffer as it polls, and that needs nothing from anyone, so no state of credits can stall the transport.
class VerbsTransport final : public Transport {
 public:
  /// `report_break` hears of a connection that has failed. Nothing sent on it completes any more.
  VerbsTransport(ProcessId self, std::shared_ptr<Completions> completions, const Pins& pins,
                 std::function<void(std::string)> report_break);

  const Device& device() const { return device_; }
  void add(ProcessId peer, std::string host, QueuePair queue_pair);

  FrameSizes sizes(ProcessId to) override;
  bool try_send(ProcessId to, const Header& header, ConstBytes payload) override;
  bool poll(FrameSink& sink) override;

  void abort_transfers() noexcept;
  void close();
  bool drained() const { return closed_ && open_.empty(); }

 private:
  /// What a send is. Its immediate data holds this and the sender.
  enum class Label : std::uint8_t { stream, loan, loan_read, loan_refused, goodbye };

  struct Loan {
    Preamble preamble;
    QueuePair::Window window;
  };

  /// A loan that this process has taken.
  struct Borrowing {
    Loan loan;
    Bytes place;
    /// While the read is under way.
    Device::Region region = nullptr;
    bool is_read = false;
  };

  enum class Lending : std::uint8_t { not_yet, lent, read, refused };

  /// The peer may send on it before the queue pair has been added here.
  struct Connection {
    ProcessId peer{};
    std::string host;
    std::unique_ptr<QueuePair> queue_pair;
    /// The requests that are not known to have completed, and those of them since the last signalled one.
    int requests = 0;
    int unsignalled = 0;
    bool said_goodbye = false;
    bool peer_has_left = false;
    bool broken = false;

    /// Of the frame that was last refused.
    std::size_t sent_bytes = 0;
    Lending lending = Lending::not_yet;
    Device::Region lent;

    FrameReader reader;
    std::unique_ptr<Borrowing> borrowing;
  };

  Connection& connection_to(ProcessId peer);
  bool has_room(const Connection& connection) const;
  bool try_stream(Connection& connection, const FrameBytes& frame);
  void try_to_lend(Connection& connection, const Preamble& preamble, ConstBytes payload);
  bool try_post(Connection& connection, Label label, std::array<ConstBytes, 2> parts);
  std::uint64_t count_request(Connection& connection, bool signalled, int buffer);

  void receive(std::uint32_t immediate, ConstBytes bytes, FrameSink& sink);
  void retire(const ibv_wc& completion);
  /// Tells whether there was room for all.
  bool do_chores(Connection& connection, FrameSink& sink);
  bool try_to_borrow(Connection& connection, FrameSink& sink);
  void release_if_over(Connection& connection);

  ProcessId self_;
  std::shared_ptr<Completions> completions_;
  const Device& device_;
  const Pins& pins_;
  std::function<void(std::string)> report_break_;
  std::unordered_map<ProcessId, Connection> connections_;
  /// Those with something to post that passes the stream: a read, the answer to a loan, or a goodbye.
  std::unordered_set<Connection*> chores_;
  /// Those that still need this process.
  std::unordered_set<Connection*> open_;
  std::vector<int> free_buffers_;
  int requests_ = 0;
  int unsignalled_ = 0;
  bool closed_ = false;
};

}  // namespace rondo::comm
