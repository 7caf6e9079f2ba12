// Where particles lie in a window, and their weights on its nodes, with a particle in each lane.

/// Has the bits of `Geometry::in_cells`, so both agree on a particle's cell.
HWY_INLINE V in_cells(const Window& window, int axis, V position) {
  return (position - all(window.lo[axis])) * all(window.inverse_spacing[axis]);
}

/// The whole part of the result is a shape's lowest node, and the rest is the argument of `spline`.
template <int Order>
HWY_INLINE V shape_place(const Window& window, int axis, V position) {
  const V cells = in_cells(window, axis, position);
  return Order == 1 ? cells : cells - all((Order - 1) / 2.0);
}

/// Does what `spline_weights` does.
template <int Order>
HWY_INLINE void spline(V f, V* weights) {
  const V g = all(1) - f;
  if constexpr (Order == 0) {
    weights[0] = all(1);
  } else if constexpr (Order == 1) {
    weights[0] = g;
    weights[1] = f;
  } else if constexpr (Order == 2) {
    weights[0] = all(0.5) * g * g;
    weights[1] = mul_add(f, g, all(0.5));
    weights[2] = all(0.5) * f * f;
  } else {
    weights[0] = g * g * (g * all(1.0 / 6));
    weights[1] = mul_add(f * f, mul_add(f, all(0.5), all(-1)), all(2.0 / 3));
    weights[2] = mul_add(g * g, mul_add(g, all(0.5), all(-1)), all(2.0 / 3));
    weights[3] = f * f * (f * all(1.0 / 6));
  }
}

/// Returns what a node's index along one axis adds to its offset in a window, on top of `offset`.
HWY_INLINE V add_offset(const Window& window, int axis, V node, int stride, V offset) {
  return mul_add(node - all(window.first[axis] - 1), all(stride), offset);
}

template <int Dimensions>
PlaceBounds bounds(const Window& window, std::span<const ParticleRange> chunks) {
  PlaceBounds box{};
  for (int axis = 0; axis < Dimensions; ++axis) {
    V lo = all(HUGE_VAL);
    V hi = all(-HUGE_VAL);
    for (const auto [first, length] : chunks) {
      const double* const positions = window.positions[window.axes[axis]] + first;
      const auto include = [&](V position) HWY_ATTR {
        lo = hn::Min(position, lo);
        hi = hn::Max(position, hi);
      };
      int i = 0;
      for (; i + lanes <= length; i += lanes) include(load(positions + i));
      for (; i < length; ++i) include(all(positions[i]));
    }
    box.lo[axis] = hn::GetLane(in_cells(window, axis, hn::MinOfLanes(doubles, lo)));
    box.hi[axis] = hn::GetLane(in_cells(window, axis, hn::MaxOfLanes(doubles, hi)));
  }
  return box;
}

template <int Axes>
ChunkMask find_inside(const Window& window, ParticleRange chunk, const PlaceBounds& box) {
  ChunkMask inside = 0;
  for (int i = 0; i < chunk.length; i += lanes) {
    auto passes = load(window.weights + chunk.first + i) != all(0);
    for (int axis = 0; axis < Axes; ++axis) {
      const V place = in_cells(window, axis, load(window.positions[window.axes[axis]] + chunk.first + i));
      passes = hn::And(passes, hn::And(place >= all(box.lo[axis]), place < all(box.hi[axis])));
    }
    inside |= bits_of(passes, i);
  }
  return inside;
}

ChunkMask find_outside(const Window& window, ParticleRange chunk, const PlaceBounds& box, int axes) {
  const auto find = axes == 1 ? find_inside<1> : axes == 2 ? find_inside<2> : find_inside<3>;
  return ~find(window, chunk, box) & first_bits(chunk.length);
}

template <int Dimensions>
ChunkMask find_changed_nodes(const Window& window, ParticleRange chunk, const Flights& flights) {
  ChunkMask unchanged = first_bits(chunk.length);
  for (int axis = 0; axis < Dimensions; ++axis) {
    ChunkMask along = 0;
    for (int i = 0; i < chunk.length; i += lanes) {
      const V from = in_cells(window, axis, load(flights.from[window.axes[axis]] + i));
      const V to = in_cells(window, axis, load(window.positions[window.axes[axis]] + chunk.first + i));
      along |= bits_of(hn::Floor(from + all(0.5)) == hn::Floor(to + all(0.5)), i);
    }
    unchanged &= along;
  }
  return ~unchanged & first_bits(chunk.length);
}
