#pragma once

#include <boost/intrusive/list.hpp>

#include <vector>

#include "comm/base/by_process.hpp"
#include "comm/messages/send_receive.hpp"

namespace rondo::comm {

/// An `eager` or `request_to_send` frame that came before its receive.
struct UnexpectedMessage : Pooled {
  Header header;
  Pool::Bytes storage;
  ConstBytes payload;
  ListHook from_sender;
  ListHook from_anyone;

  std::size_t message_bytes() const {
    return header.kind == FrameKind::eager ? payload.size() : value_in<RequestToSend>(payload).bytes;
  }
};

/// Pairs messages with receives: each takes the oldest of the other kind that suits it.
///
/// Both are kept by sender, so that a flood from one rank does not slow the search for another's.
class Matcher {
  template <class T, ListHook T::* Hook>
  using List = boost::intrusive::list<T, boost::intrusive::member_hook<T, ListHook, Hook>,
                                      boost::intrusive::constant_time_size<false>>;

 public:
  using UnexpectedMessages = List<UnexpectedMessage, &UnexpectedMessage::from_anyone>;

  ~Matcher() { unexpected_messages_.clear_and_dispose(std::default_delete<UnexpectedMessage>()); }

  void post(Receive& receive);
  /// Removes and returns the receive that a new message belongs to, if it is posted.
  Receive* take_receive(ProcessId sender, const Envelope& message);

  void keep(std::unique_ptr<UnexpectedMessage> unexpected);
  /// Deleting the result removes it from the matcher.
  UnexpectedMessage* find_unexpected(const Selector& selector);
  /// The oldest comes first.
  const UnexpectedMessages& unexpected_messages() const { return unexpected_messages_; }
  /// Returns the receives that no message has matched.
  std::vector<Receive*> receives();

 private:
  using Receives = List<Receive, &Receive::hook_>;

  struct Sender {
    Receives receives;
    List<UnexpectedMessage, &UnexpectedMessage::from_sender> unexpected_messages;
  };

  ByProcess<Sender> senders_;
  Receives receives_from_anyone_;
  /// This list owns the messages.
  UnexpectedMessages unexpected_messages_;
  std::uint64_t posted_ = 0;
};

}  // namespace rondo::comm
