#include "comm/base/call_site.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include RONDO_BACKTRACE_HEADER

namespace rondo::comm {

std::string describe_call_site(Caller caller) {
  if (caller.library_call() != nullptr)
    return fmt::format("{}:{} (in {})", caller.file_name(), caller.line(), caller.library_call());
  if (caller.return_address() == nullptr) return fmt::format("{}:{}", caller.file_name(), caller.line());

  // The return address may belong to the next line, and the byte before it is still part of the call.
  const char* call = static_cast<const char*>(caller.return_address()) - 1;
  constexpr auto ignore_error = [](void*, const char*, int) {};
  const auto keep_line = [](void* place, std::uintptr_t, const char* file, int line, const char*) {
    if (file != nullptr) *static_cast<std::string*>(place) = fmt::format("{}:{}", file, line);
    return 1;
  };
  // libbacktrace cannot free the tables that it has read.
  static backtrace_state* const tables = backtrace_create_state(nullptr, 1, ignore_error, nullptr);
  std::string place;
  backtrace_pcinfo(tables, reinterpret_cast<std::uintptr_t>(call), keep_line, ignore_error, &place);
  if (!place.empty()) return place;

  Dl_info object{};
  if (dladdr(call, &object) == 0) return "an unknown place";
  return fmt::format("{}+{:#x}", object.dli_fname, call - static_cast<const char*>(object.dli_fbase));
}

}  // namespace rondo::comm
