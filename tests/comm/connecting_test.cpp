// The parts that make a connection, each by itself.

#include <gmock/gmock.h>

#include <map>

#include "comm/connect/address_search.hpp"
#include "comm/connect/connect_attempt.hpp"
#include "comm/connect/connection_manager.hpp"
#include "comm/connect/listener.hpp"
#include "comm/verbs/gids.hpp"

namespace rondo::comm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Handshake, SignatureHoldsOnlyForItsSecretConnectionAuthorAndNote) {
  const Secret secret = Secret::random();
  const Handshake handshake{Challenge::fresh(), Challenge::fresh()};
  const SignedPayload message = handshake.sign(secret, Role::initiator, HandshakePayload(7));
  EXPECT_TRUE(handshake.verify(secret, Role::initiator, message));

  EXPECT_FALSE(handshake.verify(Secret::random(), Role::initiator, message));
  EXPECT_FALSE((Handshake{handshake.of_initiator, Challenge::fresh()}.verify(secret, Role::initiator, message)));
  EXPECT_FALSE((Handshake{Challenge::fresh(), handshake.of_listener}.verify(secret, Role::initiator, message)));
  EXPECT_FALSE(handshake.verify(secret, Role::listener, message));
  EXPECT_FALSE(handshake.verify(secret, Role::initiator, {HandshakePayload(8), message.signature}));
}

Address ipv4(std::array<unsigned char, 4> bytes, int prefix_bits = 24) {
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, bytes[0], bytes[1], bytes[2], bytes[3]},
          static_cast<std::uint8_t>(96 + prefix_bits)};
}

std::vector<std::string> texts_of(const std::vector<Address>& addresses) {
  std::vector<std::string> texts(addresses.size());
  std::ranges::transform(addresses, texts.begin(), &Address::text);
  return texts;
}

const HostAddresses here{"a", "one stack", {ipv4({172, 17, 0, 1}), ipv4({10, 0, 0, 1})}};
const HostAddresses there{"b", "another", {ipv4({172, 17, 0, 1}), ipv4({10, 9, 0, 2}), ipv4({10, 0, 0, 2})}};

TEST(Routes, TryTheSharedSubnetFirstAndAnAddressOfOurOwnLast) {
  EXPECT_THAT(texts_of(routes(here, there)), ElementsAre("10.0.0.2", "10.9.0.2", "172.17.0.1"));
  EXPECT_THAT(texts_of(routes(here, here)), ElementsAre("127.0.0.1"));
}

TEST(Routes, MoveOnOnceForAnyNumberOfFailuresAndKeepWhatWasProven) {
  AddressSearch path(here, there, std::nullopt);
  const Address first = path.address();
  path.note_failure(first);
  path.note_failure(first);
  EXPECT_EQ(path.address().text(), "10.9.0.2");
  path.note_success(path.address());
  path.note_failure(path.address());
  EXPECT_EQ(path.address().text(), "10.9.0.2");
  EXPECT_EQ(AddressSearch(here, there, ipv4({10, 9, 0, 3})).address().text(), "10.9.0.2");
}

TEST(Gids, PairOnlyWithTheirLikeAndTheNearestRoutableFirst) {
  const auto gid = [](int index, const Address& address, Gid::Kind kind = Gid::Kind::roce_v2) {
    return Gid{address.bytes, static_cast<std::uint8_t>(index), kind};
  };
  const Address link_local{{0xfe, 0x80, 1}};
  const std::array caller{gid(0, link_local), gid(2, ipv4({10, 0, 0, 1}), Gid::Kind::roce_v1),
                          gid(3, ipv4({172, 17, 0, 1})), gid(7, ipv4({10, 0, 0, 1}))};
  const std::array listener{gid(1, link_local), gid(4, ipv4({10, 0, 0, 2}), Gid::Kind::roce_v1),
                            gid(5, ipv4({10, 0, 0, 2}))};
  std::vector<std::pair<int, int>> indices;
  for (const auto& [from, to] : gid_pairs(caller, listener)) indices.emplace_back(from.index, to.index);
  EXPECT_EQ(indices, (std::vector<std::pair<int, int>>{{7, 5}, {3, 5}, {0, 1}, {2, 4}}));
}

/// A `ConnectionManager` whose attempts and timers the test carries out.
struct ManagerWithStubs {
  explicit ManagerWithStubs(unsigned self)
      : manager(ProcessId{self}, 30,
                {[this](ProcessId peer, double) { calls.push_back(index_of(peer)); },
                 [this](double seconds, const auto& action) { timers.emplace_back(seconds, action); },
                 [] { return 0.0; }, [](ProcessId) { return "a"; }}) {}

  std::vector<std::size_t> calls;
  std::vector<std::pair<double, std::function<void()>>> timers;
  ConnectionManager manager;
};

TEST(ConnectionManager, AdmitsExactlyOneOfTwoCallsThatCross) {
  ManagerWithStubs low(1);
  ManagerWithStubs high(2);
  low.manager.request(ProcessId{2});
  high.manager.request(ProcessId{1});
  EXPECT_FALSE(low.manager.accept(ProcessId{2}));
  high.manager.attempt_ended(ProcessId{1}, false);
  EXPECT_TRUE(high.manager.accept(ProcessId{1}));
  low.manager.attempt_ended(ProcessId{2}, true);

  high.timers.at(0).second();
  EXPECT_THAT(high.calls, ElementsAre(1));
  EXPECT_FALSE(low.manager.accept(ProcessId{2}));
}

TEST(ConnectionManager, PlacesAFewCallsAtATimeInOrder) {
  ManagerWithStubs stubbed(0);
  for (unsigned peer = 1; peer < 100; ++peer) stubbed.manager.request(ProcessId{peer});
  EXPECT_EQ(stubbed.calls.size(), ConnectionManager::max_attempts);
  stubbed.manager.attempt_ended(ProcessId{3}, true);
  EXPECT_EQ(stubbed.calls.size(), ConnectionManager::max_attempts + 1);
  EXPECT_EQ(stubbed.calls.back(), ConnectionManager::max_attempts + 1);
}

TEST(ConnectionManager, RepeatsAFailedCallEverMoreSlowlyAndOutOfStepWithOthers) {
  const auto delays = [](unsigned self) {
    ManagerWithStubs stubbed(self);
    stubbed.manager.request(ProcessId{0});
    std::vector<double> seconds;
    while (stubbed.calls.size() <= 12) {
      stubbed.manager.attempt_ended(ProcessId{0}, false);
      seconds.push_back(stubbed.timers.back().first);
      stubbed.timers.back().second();
    }
    return seconds;
  };
  EXPECT_LT(delays(1).front(), 0.02);
  EXPECT_THAT(delays(1).back(), testing::AllOf(testing::Ge(0.5), testing::Le(1.5)));
  EXPECT_NE(delays(1).back(), delays(2).back());
}

class Listening : public testing::Test {
 protected:
  ConnectAttempt::Outcome call(const Secret& with, std::uint16_t port) {
    std::optional<ConnectAttempt::Outcome> outcome;
    ConnectAttempt{ipv4({127, 0, 0, 1}), port, with, HandshakePayload(20), 60, 60}.start(
        loop, [&](ConnectAttempt::Outcome got) { outcome = std::move(got); });
    while (!outcome) loop.run_one();
    return std::move(*outcome);
  }

  asio::ip::tcp::socket stranger() {
    asio::ip::tcp::socket socket(loop);
    socket.connect({asio::ip::address_v4::loopback(), listener.port()});
    return socket;
  }

  /// What the listener says before it hangs up.
  std::string heard_by(asio::ip::tcp::socket& socket) {
    std::string heard;
    bool ended = false;
    asio::async_read(socket, asio::dynamic_buffer(heard),
                     [&](PendingConnection::ErrorCode, std::size_t) { ended = true; });
    while (!ended) loop.run_one();
    return heard;
  }

  asio::io_context loop;
  Secret secret = Secret::random();
  int answered = 0;
  Listener listener{loop, {}, secret, [this](const HandshakePayload& request) {
                      ++answered;
                      return Listener::Answer{HandshakePayload(request.as<int>() + 1)};
                    }};
};

TEST_F(Listening, AnswersOnlyACallerWithTheSecret) {
  EXPECT_THAT(call(Secret::random(), listener.port()).failure, HasSubstr("as a listener of another job would"));
  EXPECT_EQ(answered, 0);
  EXPECT_EQ(call(secret, listener.port()).reply.as<int>(), 21);
}

TEST_F(Listening, HangsUpOnAnotherVersionAfterSayingItsOwn) {
  asio::ip::tcp::socket socket = stranger();
  const Challenge newer{.protocol = Challenge::current_protocol + 1};
  asio::write(socket, asio::buffer(&newer, sizeof newer));
  EXPECT_EQ(heard_by(socket).size(), sizeof(Challenge));
}

TEST_F(Listening, CallerNamesAnotherVersion) {
  asio::ip::tcp::acceptor other(loop, {asio::ip::address_v4::loopback(), 0});
  asio::ip::tcp::socket socket(loop);
  const Challenge newer{.protocol = 77};
  other.async_accept(socket,
                     [&](PendingConnection::ErrorCode) { asio::write(socket, asio::buffer(&newer, sizeof newer)); });
  EXPECT_THAT(call(secret, other.local_endpoint().port()).failure, HasSubstr("version 77"));
}

TEST_F(Listening, SilentStrangersHoldFewDescriptorsAndKeepNobodyOut) {
  std::vector<asio::ip::tcp::socket> silent;
  while (silent.size() < 2 * Listener::descriptors) {
    silent.push_back(stranger());
    loop.poll();
  }
  EXPECT_TRUE(call(secret, listener.port()).connection);
  const auto is_dropped = [](asio::ip::tcp::socket& socket) {
    pollfd state{socket.native_handle(), POLLRDHUP, 0};
    return poll(&state, 1, 0) == 1;
  };
  EXPECT_GE(std::ranges::count_if(silent, is_dropped), Listener::descriptors);
}

}  // namespace
}  // namespace rondo::comm
