#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Runs three ranks, of which the last is the odd one out, and returns the job's first error.
std::string first_error(int nodes, const Body& most, const Body& odd) {
  return error_of([&] {
    run_as_fibres({3, nodes}, {}, [&](const Communicator& world) { (world.rank() < 2 ? most : odd)(world); });
  });
}

template <class T>
Body broadcast_of(std::size_t count, int root) {
  return [=](const Communicator& world) {
    std::vector<T> data(count);
    world.broadcast(data, root);
  };
}

TEST(Mismatch, OfAnyTwoCollectivesShowsBothToEveryRank) {
  const std::vector<std::pair<std::string, Body>> calls{
      {"barrier", [](const Communicator& world) { world.barrier(); }},
      {"broadcast", broadcast_of<double>(1, 0)},
      {"allreduce", [](const Communicator& world) { std::ignore = world.allreduce(1.0); }},
      {"allgather", [](const Communicator& world) { world.allgather(1.0); }},
      {"scatter", [](const Communicator& world) { world.scatter({}, {}); }},
      {"scan", [](const Communicator& world) { world.scan(std::vector<int>(), {}); }},
      {"sparse_exchange", [](const Communicator& world) { world.sparse_exchange<int>({{2, {1}}}); }},
      {"split", [](const Communicator& world) { world.split(0); }},
  };
  for (const auto& most : calls) {
    for (const auto& odd : calls) {
      if (&most == &odd) continue;
      run_as_fibres({3}, {}, [&](const Communicator& world) {
        EXPECT_THAT(error_of([&] { (world.rank() < 2 ? most : odd).second(world); }),
                    AllOf(HasSubstr("mismatch"), HasSubstr("called " + most.first), HasSubstr("called " + odd.first),
                          HasSubstr("mismatch_test.cpp:")));
      });
    }
  }
}

TEST(Mismatch, OfSizeTypeOrRootIsFoundWithOrWithoutSharedMemory) {
  for (const int nodes : {1, 3}) {
    const Body usual = broadcast_of<double>(2, 0);
    EXPECT_THAT(first_error(nodes, usual, broadcast_of<double>(3, 0)),
                AllOf(HasSubstr("mismatch"), HasSubstr("16 bytes"), HasSubstr("24 bytes")));
    EXPECT_THAT(first_error(nodes, usual, broadcast_of<float>(4, 0)),
                AllOf(HasSubstr("mismatch"), HasSubstr("double"), HasSubstr("float")));
    // Without shared memory both roots only send, and return. Finalising finds their messages.
    EXPECT_THAT(first_error(nodes, usual, broadcast_of<double>(2, 2)),
                AllOf(HasSubstr("mismatch"), HasSubstr("called broadcast")));
    EXPECT_EQ(first_error(nodes, usual, broadcast_of<std::byte>(16, 0)), "nothing was thrown");
  }
}

template <class Op>
std::vector<Body> reductions_by(Op op) {
  static constexpr std::array in{1.0, 2.0, 3.0};
  static constexpr std::array blocks{Block{0, 1}, Block{1, 1}, Block{2, 1}};
  return {[=](const Communicator& world) { std::ignore = world.allreduce(1.0, op); },
          [=](const Communicator& world) {
            auto room = in;
            world.reduce(in, room, 1, op);
          },
          [=](const Communicator& world) {
            auto room = in;
            world.scan(in, room, op);
          },
          [=](const Communicator& world) {
            auto room = in;
            world.exclusive_scan(in, room, op);
          },
          [=](const Communicator& world) {
            double mine = 0;
            world.reduce_scatter(in, blocks, mine, op);
          }};
}

/// Returns the errors of every kind of reduction, with and without shared memory.
template <class Most, class Odd>
std::vector<std::string> errors_of_operators(Most most, Odd odd) {
  std::vector<std::string> errors;
  const std::vector<Body> odd_calls = reductions_by(odd);
  for (std::size_t call = 0; call < odd_calls.size(); ++call) {
    for (const int nodes : {1, 3}) errors.push_back(first_error(nodes, reductions_by(most)[call], odd_calls[call]));
  }
  return errors;
}

double first_of_two(double left, double /*right*/) { return left; }
double last_of_two(double /*left*/, double right) { return right; }

TEST(Mismatch, OfOperatorsIsFoundInEveryReduction) {
  const auto shows = [](const char* one, const char* other) {
    return testing::Each(AllOf(HasSubstr("mismatch"), HasSubstr(one), HasSubstr(other), HasSubstr("same operator")));
  };
  const auto product = [](double left, double right) { return left * right; };
  const auto difference = [](double left, double right) { return left - right; };
  const auto scaled = [factor = 2.0](double left, double right) { return factor * left + right; };
  EXPECT_THAT(errors_of_operators(Sum{}, Max{}), shows("sum", "max"));
  EXPECT_THAT(errors_of_operators(Min{}, Max{}), shows("min", "max"));
  EXPECT_THAT(errors_of_operators(Sum{}, scaled), shows("sum", "custom operator"));
  EXPECT_THAT(errors_of_operators(product, difference), shows("custom operator", "hash"));
  EXPECT_THAT(errors_of_operators(&first_of_two, &last_of_two), shows("custom operator", "hash"));
}

TEST(Mismatch, OfLambdasIsFoundByTheResultsOnNumbersAndByTheCodeOnStructs) {
  struct Weighted {
    double value;
    int weight;
  };
  const auto scaled_by = [](double factor) -> Body {
    return [=](const Communicator& world) {
      std::ignore = world.allreduce(1.0, [=](double left, double right) { return factor * left + right; });
    };
  };
  const Body first = [](const Communicator& world) {
    std::ignore = world.allreduce(Weighted{}, [](Weighted left, Weighted /*right*/) { return left; });
  };
  const Body last = [](const Communicator& world) {
    std::ignore = world.allreduce(Weighted{}, [](Weighted /*left*/, Weighted right) { return right; });
  };
  for (const int nodes : {1, 3}) EXPECT_THAT(first_error(nodes, first, last), HasSubstr("same operator"));
  // Each of four ranks applies its own operator, wherever they run.
  for (const int nodes : {1, 4}) {
    const Body body = [&](const Communicator& world) { scaled_by(world.rank() < 3 ? 2 : 3)(world); };
    EXPECT_THAT(error_of([&] { run_as_fibres({4, nodes}, {}, body); }), HasSubstr("different results from allreduce"));
  }
}

TEST(Mismatch, IsNotRaisedByOneOperatorThatIsWrittenTwice) {
  const auto none = testing::Each("nothing was thrown");
  const auto first = [](double left, double /*right*/) { return left; };
  const auto first_again = [](double left, double /*right*/) { return left; };
  const auto scaled = [factor = 2.0](double left, double right) { return factor * left + right; };
  const auto scaled_again = [factor = 2.0](double left, double right) { return factor * left + right; };
  EXPECT_THAT(errors_of_operators(Sum{}, std::plus<>{}), none);
  EXPECT_THAT(errors_of_operators(Max{}, [](double left, double right) { return std::max(left, right); }), none);
  EXPECT_THAT(errors_of_operators(first, first_again), none);
  EXPECT_THAT(errors_of_operators(first, &first_of_two), none);
  EXPECT_THAT(errors_of_operators(scaled, scaled_again), none);
}

TEST(Mismatch, OfRootsIsFoundWithAnOperatorThatGoesByItsAddress) {
  const auto reduce_to = [](int root) -> Body {
    return [=](const Communicator& world) {
      std::array data{1.0};
      world.reduce(data, data, root, &first_of_two);
    };
  };
  EXPECT_THAT(first_error(1, reduce_to(0), reduce_to(2)), AllOf(HasSubstr("mismatch"), HasSubstr("root")));
}

TEST(Mismatch, WithARankThatHasFinished) {
  EXPECT_THAT(first_error(
                  1, [](const Communicator& world) { world.barrier(); }, [](const Communicator&) {}),
              AllOf(HasSubstr("called barrier"), HasSubstr("called finalize")));
}

TEST(Mismatch, OfOneBlockNamesBothLengths) {
  const auto gathering = [](std::size_t count) -> Body {
    return [=](const Communicator& world) {
      std::vector<int> all(6);
      world.gatherv(std::vector<int>(count), all, std::array{Block{0, 2}, Block{2, 2}, Block{4, 2}});
    };
  };
  EXPECT_THAT(first_error(1, gathering(2), gathering(1)),
              HasSubstr("rank 0 expects 8 bytes from rank 2, which sent 4"));
  EXPECT_THAT(first_error(1, gathering(1), gathering(2)), HasSubstr("rank 0 expects 8 bytes from itself"));
}

TEST(Mismatch, OfBlocksThatAllRanksGiveIsFoundEvenIfTheirSumsAgree) {
  const auto gathering = [](std::size_t first, std::size_t second) -> Body {
    return [=](const Communicator& world) {
      const std::array counts{first, second, std::size_t{1}};
      std::vector<int> all(4);
      world.allgatherv(std::vector<int>(counts[world.rank()]), all, adjacent_blocks(counts));
    };
  };
  for (const int nodes : {1, 3}) {
    EXPECT_THAT(first_error(nodes, gathering(1, 2), gathering(2, 1)),
                AllOf(HasSubstr("mismatch"), HasSubstr("allgatherv (int32, blocks with hash")));
  }
}

TEST(Mismatch, AmongOneRanksArgumentsIsRefusedBeforeAnythingIsSent) {
  run_as_fibres({2}, {}, [](const Communicator& world) {
    std::vector<int> three(3);
    std::vector<int> four(4);
    std::vector<float> floats(3);
    EXPECT_THAT(error_of([&] { world.allgather(three, four); }), HasSubstr("`all` has 16 bytes instead of 24"));
    EXPECT_THAT(error_of([&] { world.allreduce(three, floats); }), HasSubstr("another type"));
    EXPECT_THAT(error_of([&] { world.alltoall(three, four); }), HasSubstr("2 equal parts"));
    EXPECT_THAT(error_of([&] { world.alltoall(four, four); }), HasSubstr("the same buffer"));
    EXPECT_THAT(error_of([&] { world.allgatherv(three, four, std::array{Block{}}); }),
                HasSubstr("1 blocks for 2 ranks"));
    EXPECT_THAT(error_of([&] { world.allgatherv(three, four, std::array{Block{}, Block{2, 3}}); }),
                HasSubstr("too few for a block of 3 at 2"));
    EXPECT_THAT(error_of([&] { world.broadcast(three, 2); }), HasSubstr("the root at"));
    EXPECT_THAT(error_of([&] { world.sparse_exchange<int>({{5, {}}}); }), HasSubstr("is rank 5"));
    EXPECT_EQ(world.allreduce(1), 2);
  });
}

}  // namespace
}  // namespace rondo::test
