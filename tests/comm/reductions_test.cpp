#include <bit>
#include <cmath>
#include <numeric>

#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

using Reductions = Conformance;
using Words = std::vector<std::uint64_t>;

/// The counts fit a slot of the `CollectiveBuffer`, exceed one, are sliced among the ranks, and take several pieces.
constexpr std::array<std::size_t, 5> word_counts{0, 1, 7, 1'031, 20'001};

/// Neither commutes nor associates, so its result tells the exact tree.
std::uint64_t tangle(std::uint64_t left, std::uint64_t right) {
  return std::rotl(left, 7) * 0x9e3779b97f4a7c15 + right * 3 + 1;
}
constexpr auto tangling = [](std::uint64_t left, std::uint64_t right) { return tangle(left, right); };

Words words_of(int rank, std::size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 1'000'000 * (rank + 1));
  return words;
}

/// Combines neighbours in pairs, then pairs of pairs, and so on.
Words tangled(int ranks, std::size_t count) {
  std::vector<Words> partial(ranks);
  for (int rank = 0; rank < ranks; ++rank) partial[rank] = words_of(rank, count);
  for (int width = 1; width < ranks; width *= 2) {
    for (int left = 0; left + width < ranks; left += 2 * width) {
      std::ranges::transform(partial[left], partial[left + width], partial[left].begin(), tangle);
    }
  }
  return partial[0];
}

TEST_P(Reductions, SumMinAndMaxOfOneValue) {
  run_at_several_sizes([](const Communicator& world) {
    EXPECT_EQ(world.allreduce(world.rank() + 1), world.size() * (world.size() + 1) / 2);
    EXPECT_EQ(world.allreduce(5.0 - world.rank(), Min{}), 6.0 - world.size());
    EXPECT_EQ(world.allreduce(5.0F - world.rank(), Max{}), 5.0F);
  });
}

TEST_P(Reductions, MinAndMaxPassOnANanFromAnyRank) {
  run_at_several_sizes([](const Communicator& world) {
    for (int holder = 0; holder < world.size(); ++holder) {
      const double value = world.rank() == holder ? std::nan("") : 1.0;
      EXPECT_TRUE(std::isnan(world.allreduce(value, Min{})));
      EXPECT_TRUE(std::isnan(world.allreduce(value, Max{})));
    }
  });
}

TEST_P(Reductions, AllreduceUsesOneTreeAtEveryLengthAlsoInPlace) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : word_counts) {
      Words in = words_of(world.rank(), count);
      Words out(count);
      world.allreduce(in, out, tangling);
      EXPECT_EQ(out, tangled(world.size(), count));
      world.allreduce(in, in, tangling);
      EXPECT_EQ(in, out);
    }
  });
}

TEST_P(Reductions, ReduceUsesTheSameTreeForAnyRoot) {
  run_at_several_sizes([](const Communicator& world) {
    for (const std::size_t count : word_counts) {
      for (const int root : {0, world.size() / 2, world.size() - 1}) {
        Words out(world.rank() == root ? count : 0);
        world.reduce(words_of(world.rank(), count), out, root, tangling);
        EXPECT_EQ(out, tangled(world.size(), out.size()));
      }
    }
  });
}

TEST_P(Reductions, ReduceScatterGivesEachRankItsBlockOfTheSameTree) {
  run_at_several_sizes([](const Communicator& world) {
    std::vector<std::size_t> counts(world.size());
    for (int rank = 0; rank < world.size(); ++rank) counts[rank] = (rank + 1) % 3 * 3'000;
    const std::vector<Block> blocks = adjacent_blocks(counts);
    const std::size_t total = blocks.back().offset + blocks.back().count;

    Words mine(counts[world.rank()]);
    world.reduce_scatter(words_of(world.rank(), total), blocks, mine, tangling);
    const Words all = tangled(world.size(), total);
    EXPECT_TRUE(std::equal(mine.begin(), mine.end(), all.begin() + blocks[world.rank()].offset));
  });
}

TEST_P(Reductions, ScansKeepTheOrderOfTheRanks) {
  run_at_several_sizes([](const Communicator& world) {
    // Writes hex digits side by side, which associates but does not commute.
    const auto append = [](std::uint64_t left, std::uint64_t right) {
      return left << (std::bit_width(right) + 3) / 4 * 4 | right;
    };
    const auto first_digits = [](int count) { return std::uint64_t{0x123456789abc} >> 4 * (12 - count); };
    for (const std::size_t count : word_counts) {
      Words data(count, world.rank() + 1);
      Words before(count, 0);
      world.exclusive_scan(data, before, append);
      EXPECT_EQ(before, Words(count, first_digits(world.rank())));
      world.scan(data, data, append);
      EXPECT_EQ(data, Words(count, first_digits(world.rank() + 1)));
    }
  });
}

template <std::size_t Size>
void expect_whole_elements_reduced(const Communicator& world, std::size_t count) {
  using Wide = std::array<std::uint8_t, Size>;
  const auto add_ends = [](Wide left, const Wide& right) {
    left.front() += right.front();
    left.back() += 2 * right.front();
    return left;
  };
  std::vector<Wide> data(count, Wide{1});
  world.allreduce(data, data, add_ends);
  for (const Wide& element : data) ASSERT_EQ(std::pair(+element.front(), +element.back()), std::pair(3, 4));
}

TEST_P(Reductions, NeverCutAnElement) {
  run(3, [](const Communicator& world) {
    expect_whole_elements_reduced<7>(world, 30'000);
    expect_whole_elements_reduced<5'000>(world, 2);
    expect_whole_elements_reduced<66'000>(world, 2);
  });
}

INSTANTIATE_TEST_SUITE_P(On, Reductions, all_beds, bed_name);

}  // namespace
}  // namespace rondo::test
