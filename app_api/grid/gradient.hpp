#pragma once

#include <rondo/field.hpp>

namespace rondo::detail {

/// Does what `gradient` does, without messages, for solvers that know the halo of `field` to be filled. The result is
/// valid in all but the outermost layer of its own halo.
void local_gradient(const Field<double>& field, Field<Vec3>& result, double factor = 1);

}  // namespace rondo::detail
