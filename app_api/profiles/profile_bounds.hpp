#pragma once

#include <rondo/profile.hpp>

#include "launch/deck/interval_expression.hpp"

namespace rondo::detail {

/// The name by which the public `Profile` holds its interval expression.
class ProfileBounds : public deck::IntervalExpression {
 public:
  using IntervalExpression::IntervalExpression;
};

}  // namespace rondo::detail
