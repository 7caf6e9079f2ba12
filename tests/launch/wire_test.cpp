#include "launch/protocol/wire.hpp"

#include <gtest/gtest.h>

#include "launch/protocol/messages.hpp"

namespace rondo::test {
namespace {

using Decoder = launch::wire::Decoder<launch::ToAgent>;

TEST(Wire, DeliversMessagesHoweverTheStreamIsCut) {
  const launch::Start start{
      {{{"pic", "", "a b"}, "/", {}}}, {.settings = {.wait = comm::WaitMode::sleep}}, {4, 5}, {.cores_per_rank = 3}, 6};
  Decoder decoder;
  std::vector<launch::ToAgent> messages;
  for (const char byte :
       launch::wire::encode<launch::ToAgent>(start) + launch::wire::encode<launch::ToAgent>(launch::Signal{15})) {
    decoder.feed({&byte, 1});
    if (const auto message = decoder.next()) messages.push_back(*message);
  }

  ASSERT_EQ(messages.size(), 2);
  const auto& copy = std::get<launch::Start>(messages[0]);
  EXPECT_EQ(std::tie(copy.programs.at(0).command, copy.ranks), std::tie(start.programs[0].command, start.ranks));
  EXPECT_EQ(copy.placement.cores_per_rank, 3);
  EXPECT_EQ(copy.granted_cores, 6);
  EXPECT_EQ(copy.world_info.settings.wait, comm::WaitMode::sleep);
  EXPECT_EQ(std::get<launch::Signal>(messages[1]).number, 15);
}

TEST(Wire, RefusesWhatIsNoMessage) {
  using namespace std::string_view_literals;
  // Too long, empty, of an unknown kind, and a list longer than its frame.
  for (const std::string_view junk : {"hello"sv, "\0\0\0\0"sv, "\1\0\0\0\x63"sv, "\5\0\0\0\0\xff\xff\xff\xff"sv}) {
    Decoder decoder;
    decoder.feed(junk);
    EXPECT_THROW(decoder.next(), Error);
  }
}

}  // namespace
}  // namespace rondo::test
