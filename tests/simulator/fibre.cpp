#include "tests/simulator/fibre.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>

// Null unless AddressSanitizer is linked in, which must be told of every change of stack.
[[gnu::weak]] void start_switch(void**, const void*, std::size_t) asm("__sanitizer_start_switch_fiber");
[[gnu::weak]] void finish_switch(void*, const void**, std::size_t*) asm("__sanitizer_finish_switch_fiber");
[[gnu::weak]] void unpoison(const volatile void*, std::size_t) asm("__asan_unpoison_memory_region");

namespace rondo::sim {

Fibre::Fibre(std::function<void()> body) {
  boost::context::protected_fixedsize_stack allocator(256 << 10);
  const boost::context::stack_context stack = allocator.allocate();
  stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  const auto start = [this, body = std::move(body)](boost::context::fiber&& resumer) {
    resumers_stack_ = arrive();
    resumer_ = std::move(resumer);
    try {
      if (!ending_) body();
    } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): unwinding was all that it was for.
    }
    leave_for(resumers_stack_);
    return std::move(resumer_);
  };
  context_ = {std::allocator_arg, boost::context::preallocated(stack.sp, stack.size, stack), allocator, start};
}

void Fibre::end() {
  ending_ = true;
  if (context_) resume();
}

void Fibre::resume() {
  leave_for(stack_);
  context_ = std::move(context_).resume();
  arrive();
  // The outermost frames never returned, and their guards would fall on whatever is mapped there next.
  if (!context_ && &unpoison != nullptr) unpoison(stack_.bottom, stack_.bytes);
}

void Fibre::suspend() {
  if (ending_) throw Unwind{};
  leave_for(resumers_stack_);
  resumer_ = std::move(resumer_).resume();
  resumers_stack_ = arrive();
  if (ending_) throw Unwind{};
}

void Fibre::leave_for(Stack stack) {
  if (&start_switch != nullptr) start_switch(nullptr, stack.bottom, stack.bytes);
}

Fibre::Stack Fibre::arrive() {
  Stack left;
  if (&finish_switch != nullptr) finish_switch(nullptr, &left.bottom, &left.bytes);
  return left;
}

}  // namespace rondo::sim
