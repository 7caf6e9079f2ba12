#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "comm/base/settings.hpp"
#include "comm/connect/pending_connection.hpp"

namespace rondo::comm {

/// Listens on one port, on every address, and accepts only those who prove the job's secret.
///
/// Others are dropped in silence. They can hold only so many descriptors, and only for so long.
class Listener {
 public:
  struct Answer {
    HandshakePayload reply;
    /// Takes the connection, once the reply has been sent. Without it the connection is closed.
    std::function<void(Descriptor)> take = {};
  };

  /// A listener uses at most this many descriptors.
  static constexpr std::size_t descriptors = 65;

  /// Takes the first free port of the range, and throws if there is none.
  Listener(asio::io_context& loop, PortRange ports, const Secret& secret,
           std::function<Answer(const HandshakePayload& request)> answer);

  std::uint16_t port() const { return acceptor_.local_endpoint().port(); }

 private:
  void accept();
  void exchange_challenges(const std::shared_ptr<PendingConnection>& connection);
  void read_request(PendingConnection& connection);

  asio::io_context& loop_;
  asio::ip::tcp::acceptor acceptor_;
  Secret secret_;
  std::function<Answer(const HandshakePayload&)> answer_;
  /// The oldest comes first.
  std::deque<std::weak_ptr<PendingConnection>> unauthenticated_;
};

}  // namespace rondo::comm
