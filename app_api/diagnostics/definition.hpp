#pragma once

#include <span>
#include <string>

#include <rondo/checkpoint.hpp>
#include <rondo/job.hpp>

// A measurement keeps a text that defines it in each checkpoint, to find out whether a restart has changed it.

namespace rondo::detail {

enum class Definition { same, absent, changed };

/// Tells how the checkpoint's text compares. It is always the same while a checkpoint is written. Collective.
Definition keep_definition(Checkpoint& checkpoint, const std::string& section, const std::string& text);

/// Does the same for a measurement that records arrays, and throws an `InputError` for a change, since the earlier rows
/// would be read with the new axes.
/// That includes the rows of a measurement that an earlier restart has removed.
void keep_axes(Job& job, Checkpoint& checkpoint, const std::string& section, const std::string& text,
               std::span<const std::string> arrays);

}  // namespace rondo::detail
