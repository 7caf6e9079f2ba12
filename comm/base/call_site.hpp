#pragma once

#include <string>

#include <rondo/caller.hpp>

namespace rondo::comm {

/// Returns a text such as "main.cpp:12" or, for a call from C with no line tables, "a.out+0x11d4".
std::string describe_call_site(Caller caller);

}  // namespace rondo::comm
