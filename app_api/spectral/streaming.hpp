#pragma once

#include "app_api/array/copy_box.hpp"

// These do what `copy_box` does on the host, between a sheet in the cache and an array that is too large for any.

namespace rondo::detail {

/// Asks for rows ahead of their turn, since a core does not foresee the jump to the next one.
template <class Real>
void stream_in(const PatchOf<Real>& array, const PatchOf<Real>& sheet, const Box& region);

/// Writes past the cache, which saves reading what is about to be overwritten.
template <class Real>
void stream_out(const PatchOf<Real>& sheet, const PatchOf<Real>& array, const Box& region);

}  // namespace rondo::detail
