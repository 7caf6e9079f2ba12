#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "comm/base/settings.hpp"
#include "comm/messages/matcher.hpp"
#include "comm/messages/send_queue.hpp"
#include "comm/messages/unfinished_transfers.hpp"

namespace rondo::comm {

/// The protocol that turns sends and receives into frames.
///
/// A short message travels at once if its sender has credit with the receiver, who returns the credit on matching it.
/// That bounds the payload a rank holds unmatched. Any other message is only offered. Offers and answers need no
/// credit, and every frame is drained whether or not it matches, so every send that was started can be matched.
class Messenger final : FrameSink {
 public:
  /// The credit is shared out among `processes` peers. Those that are spawned later get as much again each.
  Messenger(ProcessId self, std::size_t processes, const Settings& settings, Router& router, Pool& pool);

  void start(Send& send, ProcessId to, const Envelope& envelope, SendMode mode);
  void start(Receive& receive);
  std::optional<Status> probe(const Selector& selector);

  /// Moves frames both ways, and tells whether any moved.
  bool progress(Polling polling) {
    const bool sent = outbox_.flush();
    return router_.poll(*this, polling) || sent;
  }

  // For reports: see unmatched.cpp.

  /// The frames sent to a peer, less those handled from it. It may wrap round.
  std::uint32_t balance_with(ProcessId peer) { return accounts_[peer].frame_balance; }
  /// The same for the program's own messages, with all of a group.
  std::uint32_t message_balance_with(Group group);
  /// Describes a few unmatched messages that differ from what is wanted in only one respect.
  std::vector<std::string> near_misses(const Selector& wanted) const;
  /// Describes the messages that were never received, and gives up and describes the requests that never completed.
  UnfinishedTransfers wind_up();
  /// A message that another rank sent as part of a collective and that nothing here has asked for.
  std::optional<Envelope> stray_collective_message() const;

 private:
  struct Account {
    /// What this process has spent on eager messages to the peer, and not yet got back.
    std::uint32_t spent = 0;
    /// What the peer spent on messages that were matched here, and has not yet been given back.
    std::uint32_t owed = 0;
    std::uint32_t frame_balance = 0;
    std::uint32_t message_balance = 0;
  };

  void deliver(const Header& header, ConstBytes payload) override;
  Bytes destination(const Header& header) override;
  void arrive(const Header& header, ConstBytes payload);
  void match(Receive& receive, const Header& header, ConstBytes payload);

  // For messages that are only offered: see rendezvous.cpp.
  void offer(Send& send, ProcessId to, const Envelope& envelope);
  void negotiate(const Header& header, ConstBytes payload);
  void fetch(Receive& receive, const Header& header, const Offer& offer);
  /// Tells whether the sender is helping.
  bool fetch_front(Receive& receive, ProcessId sender);
  void fetch_rest(Receive& receive, ProcessId sender);
  bool try_read(Receive& receive, ProcessId sender, std::size_t bytes);
  void help(const Header& header, const Invitation& invitation);
  void receive_piece(Handle handle, ConstBytes piece);

  bool is_short(ProcessId to, std::size_t bytes);
  bool try_spend(ProcessId peer, std::size_t bytes);
  void look_for_refunds();
  void refund(const Header& message, std::size_t bytes);
  /// Every header takes with it the credits owed to its addressee.
  std::uint32_t take_owed(ProcessId peer);

  void answer(ProcessId to, FrameKind kind, Header::Handles handles, ConstBytes payload, Operation* completes);
  Matcher& matcher_for(const Envelope& envelope);

  ProcessId self_;
  Settings settings_;
  Router& router_;
  Pool& pool_;

  /// The most that this process may have spent with one peer.
  std::uint32_t allowance_;
  /// Peers return credits once they owe between an eighth and a quarter of that.
  std::uint32_t refund_exponent_;
  ByProcess<Account> accounts_;
  SendQueue outbox_;
  Matcher user_messages_;
  Matcher collective_messages_;

  std::uint64_t handles_issued_ = 0;
  std::unordered_map<Handle, Send*> offered_;
  /// Those for which the sender has work to do.
  std::unordered_map<Handle, Receive*> filling_;
};

}  // namespace rondo::comm
