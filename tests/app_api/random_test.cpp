#include <Random123/philox.h>
#include <gtest/gtest.h>

#include <random>

#include <rondo/random.hpp>

namespace rondo::test {
namespace {

TEST(Random, HasTheBitsOfRandom123) {
  std::mt19937_64 any;
  for (int trial = 0; trial < 1000; ++trial) {
    // Small numbers are the usual ones.
    const auto draw = [&] { return any() >> (trial % 64); };
    const Random random{draw(), draw()};
    const std::uint64_t first = draw();
    const std::uint64_t second = draw();
    const auto bits = r123::Philox4x64()({{first, second, 0, 0}}, {{random.seed, random.stream}});
    const Vec3 values = random.uniform(first, second);
    for (int i = 0; i < 3; ++i) ASSERT_EQ(values[i], static_cast<double>(bits[i] >> 11 | 1) * 0x1p-53) << trial;
  }
}

}  // namespace
}  // namespace rondo::test
