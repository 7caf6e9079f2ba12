#include "launch/rank/stack_trace.hpp"

#include <unwind.h>

#include <algorithm>
#include <span>

#include "comm/base/source_lines.hpp"
#include "launch/report/stack_frame.hpp"

namespace rondo::launch {
namespace {

struct StackedCall {
  std::uintptr_t address;
  comm::ObjectOffset place;
  /// How many more calls of a recursion follow from the same address.
  int repeats;
};

/// The calls on this thread's stack, innermost first, without those of the signal handler.
class CallStack {
 public:
  explicit CallStack(std::uintptr_t fault) : fault_(fault) {
    const auto on_frame = [](_Unwind_Context* frame, void* self) {
      int was_interrupted = 0;
      const std::uintptr_t next = _Unwind_GetIPInfo(frame, &was_interrupted);
      // A return address may belong to the next line, and the byte before it is still part of the call.
      const bool goes_on = static_cast<CallStack*>(self)->add(was_interrupted != 0 ? next : next - 1);
      return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(on_frame, this);
  }

  std::span<const StackedCall> calls() const { return {calls_.data(), size_}; }

 private:
  /// Returns whether the walk should go on.
  bool add(std::uintptr_t address) {
    reached_fault_ |= address == fault_;
    if (!reached_fault_) return true;
    if (size_ > 0 && calls_[size_ - 1].address == address) return ++calls_[size_ - 1].repeats < max_repeats;
    if (const auto place = comm::find_object_of(address)) calls_[size_++] = {address, *place, 0};
    return size_ < calls_.size();
  }

  /// Bounds the time spent on an endless recursion.
  static constexpr int max_repeats = 1'000'000;

  std::uintptr_t fault_;
  bool reached_fault_ = false;
  std::array<StackedCall, comm::max_offsets_per_lookup> calls_{};
  std::size_t size_ = 0;
};

/// Returns whether there is use for further frames.
bool add_frame(SharedRankStatus& status, const StackedCall& call, comm::SourceLine found) {
  const comm::ObjectOffset& place = call.place;
  if (found.line == 0) {
    found.file = place.object;
    // In a stripped library, addr2line would name whichever exported function lies before the address.
    if (!place.is_program || found.function.empty())
      found.function = place.exported_function != nullptr ? place.exported_function : "";
  }

  const std::size_t depth = status.depth;
  if (depth > 0 && is_in_standard_library(found.file)) return true;
  if (depth > 0 && found.line > 0 && status.frames[depth - 1].line == found.line &&
      status.frames[depth - 1].file.view() == found.file) {
    status.frames[depth - 1].repeats += 1 + call.repeats;
    return true;
  }
  StackFrame& frame = status.frames[depth];
  frame.function.assign(found.function);
  frame.file.assign(found.file);
  frame.line = found.line;
  frame.offset = place.offset;
  frame.repeats = call.repeats;
  return ++status.depth < status.frames.size() && without_clone_suffix(found.function) != "main";
}

}  // namespace

void record_stack_trace(SharedRankStatus& status, std::uintptr_t fault) {
  const CallStack stack(fault);
  bool goes_on = true;
  // Calls that follow each other within one object are looked up together.
  for (std::span calls = stack.calls(); goes_on && !calls.empty();) {
    const comm::ObjectOffset& first = calls.front().place;
    std::array<std::uintptr_t, comm::max_offsets_per_lookup> offsets{};
    std::size_t count = 0;
    for (; count < calls.size() && calls[count].place.object == first.object; ++count)
      offsets[count] = calls[count].place.offset;

    const auto on_line = [&](const comm::SourceLine& found) {
      goes_on = goes_on && add_frame(status, calls[found.index], found);
    };
    // A std::function of a reference allocates nothing.
    comm::look_up_source_lines(first.is_program ? "/proc/self/exe" : first.object, std::span(offsets).first(count),
                               std::cref(on_line));
    calls = calls.subspan(count);
  }
}

}  // namespace rondo::launch
