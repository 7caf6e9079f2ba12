#pragma once

#include <cstdint>
#include <string>

#include <rondo/caller.hpp>

namespace rondo::comm {

/// A call from C, in a form from which any process of the host can look up its line.
struct CallAddress {
  /// The program or library, or nothing if the call lies in neither.
  std::string object;
  /// Where to read it. For a program, this still holds after the file has been rebuilt.
  std::string path;
  std::uint64_t offset = 0;
};

CallAddress locate_call(const void* return_address);

/// Returns a text such as "main.c:12" or, with no line tables, "/home/ann/a.out+0x11d4". The first request for each
/// address runs a program.
std::string describe_call_site(const CallAddress& call);
/// The line of a call from C++ is known already.
std::string describe_call_site(Caller caller);

}  // namespace rondo::comm
