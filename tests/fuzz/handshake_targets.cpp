// The real ends of a connection, over loopback, against a stranger who says the input and then no more.

#include "comm/connect/connect_attempt.hpp"
#include "comm/connect/listener.hpp"
#include "comm/connect/pending_connection.hpp"
#include "tests/fuzz/targets.hpp"

namespace rondo::fuzz {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

/// Returns once the other end has hung up.
void say_all(asio::io_context& loop, tcp::socket& stranger, std::string_view input) {
  boost::system::error_code ignored;
  // So many connections would use up the ports if each lingered.
  stranger.set_option(asio::socket_base::linger(true, 0));
  asio::write(stranger, asio::buffer(input), ignored);
  ignored = stranger.shutdown(tcp::socket::shutdown_send, ignored);
  std::string heard;
  bool over = false;
  asio::async_read(stranger, asio::dynamic_buffer(heard), [&](boost::system::error_code, std::size_t) { over = true; });
  while (!over) loop.run_one();
}

}  // namespace

void listener(std::string_view input) {
  asio::io_context loop;
  const comm::Listener listener(loop, {}, comm::Secret::random(),
                                [](const comm::HandshakePayload&) -> comm::Listener::Answer {
                                  throw std::logic_error("a listener answers only those who know the secret");
                                });
  tcp::socket stranger(loop);
  stranger.connect({asio::ip::address_v4::loopback(), listener.port()});
  say_all(loop, stranger, input);
}

void caller(std::string_view input) {
  asio::io_context loop;
  tcp::acceptor acceptor(loop, {asio::ip::address_v4::loopback(), 0});
  comm::ConnectAttempt call;
  call.address = {boost::asio::ip::make_address_v6("::ffff:127.0.0.1").to_bytes()};
  call.port = acceptor.local_endpoint().port();
  call.secret = comm::Secret::random();
  call.connect_seconds = call.challenge_seconds = call.host_timeout_seconds = 60;
  std::optional<comm::ConnectAttempt::Outcome> outcome;
  call.start(loop, [&](comm::ConnectAttempt::Outcome ended) { outcome = std::move(ended); });
  tcp::socket stranger = acceptor.accept();
  say_all(loop, stranger, input);
  require(outcome && !outcome->connection && !outcome->failure.empty(), "a call to a stranger fails, with a reason");
}

}  // namespace rondo::fuzz
