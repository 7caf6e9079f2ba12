#include "comm/base/call_site.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "comm/base/source_lines.hpp"

namespace rondo::comm {

CallAddress locate_call(const void* return_address) {
  // The return address may belong to the next line, and the byte before it is still part of the call.
  const std::optional<ObjectOffset> place = find_object_of(reinterpret_cast<std::uintptr_t>(return_address) - 1);
  if (!place) return {};
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path process = fs::canonical("/proc/self", ignored);
  const fs::path object =
      place->is_program ? fs::read_symlink("/proc/self/exe", ignored) : fs::absolute(place->object, ignored);
  // The process may be in a container. Its `exe` outlasts a rebuild, but may be an emulator.
  const bool is_replaced = place->is_program && !exists(object, ignored);
  return {object, is_replaced ? process / "exe" : process / "root" / object.relative_path(), place->offset};
}

std::string describe_call_site(const CallAddress& call) {
  if (call.object.empty()) return "an unknown place";
  static std::mutex mutex;
  // It is never destroyed, since a program may make its last calls while it exits.
  static auto& known = *new std::map<std::string, std::string>;
  const std::scoped_lock lock(mutex);
  const std::string address = fmt::format("{}+{:#x}", call.object, call.offset);
  const auto [entry, is_new] = known.try_emplace(address);
  std::string& text = entry->second;
  if (is_new) {
    const std::uintptr_t offset = call.offset;
    look_up_source_lines(call.path.c_str(), {&offset, 1}, [&](const SourceLine& found) {
      if (text.empty() && found.line > 0) text = fmt::format("{}:{}", found.file, found.line);
    });
  }
  return text.empty() ? address : text;
}

std::string describe_call_site(Caller caller) {
  if (caller.return_address() != nullptr) return describe_call_site(locate_call(caller.return_address()));
  if (caller.library_call() == nullptr) return fmt::format("{}:{}", caller.file_name(), caller.line());
  return fmt::format("{}:{} (in {})", caller.file_name(), caller.line(), caller.library_call());
}

}  // namespace rondo::comm
