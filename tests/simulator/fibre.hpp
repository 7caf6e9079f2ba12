#pragma once

#include <boost/context/fiber.hpp>

#include <functional>

namespace rondo::sim {

/// A function with a stack of its own, which runs only while it is being resumed. It may let no exception out but the
/// one that `suspend` throws.
class Fibre {
 public:
  explicit Fibre(std::function<void()> body);
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre() { end(); }

  /// Returns when the body suspends or ends.
  void resume();
  /// The body calls it. It throws once the fibre is to end.
  void suspend();
  /// Unwinds the body, wherever it is.
  void end();

 private:
  struct Unwind {};
  struct Stack {
    const void* bottom = nullptr;
    std::size_t bytes = 0;
  };

  static void leave_for(Stack stack);
  /// Returns the stack that was left.
  static Stack arrive();

  boost::context::fiber context_;
  Stack stack_;
  boost::context::fiber resumer_;
  Stack resumers_stack_;
  bool ending_ = false;
};

}  // namespace rondo::sim
