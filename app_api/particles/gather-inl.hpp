// Interpolates E and B to the particles. Weights are found with a particle in each lane, and the nodes are summed with
// a component in each.

/// The shapes of a chunk. Along the axes where a component is staggered, its shape is of one order less.
template <int Order, int Dimensions>
class GatherShapes {
 public:
  HWY_INLINE GatherShapes(const Window& window, ParticleRange chunk) {
    for (int i = 0; i < chunk.length; i += lanes) {
      V offset = all(0);
      for (int axis = 0; axis < Dimensions; ++axis) {
        const V place = shape_place<Order>(window, axis, load(window.positions[window.axes[axis]] + chunk.first + i));
        const V node = clamp(hn::Floor(place), window.first[axis], window.last_gathered[axis]);
        offset = add_offset(window, axis, node, layout.stride(axis), offset);
        set_weights(axis, i, place - node);
      }
      store_whole(offset, offsets_ + i);
    }
  }

  /// Interpolates a vector of components, which begins with the one numbered `part`.
  HWY_INLINE void interpolate(const FieldComponents* fields, const GatherSettings& settings, int part, int length,
                              FieldComponents* results) const {
    hn::Mask<Doubles> is_staggered[Dimensions];
    for (int axis = 0; axis < Dimensions; ++axis) {
      is_staggered[axis] = load(settings.is_staggered[axis].components + part) != all(0);
    }
    for (int i = 0; i < length; ++i) {
      V weights[Dimensions][Order + 1];
      for (int axis = 0; axis < Dimensions; ++axis) {
        for (int n = 0; n < Order; ++n) {
          weights[axis][n] =
              hn::IfThenElse(is_staggered[axis], all(staggered_[axis][n][i]), all(on_nodes_[axis][n][i]));
        }
        weights[axis][Order] = hn::IfThenZeroElse(is_staggered[axis], all(on_nodes_[axis][Order][i]));
      }
      store(sum_along<Dimensions - 1>(fields + offsets_[i], part, weights), results[i].components + part);
    }
  }

 private:
  static constexpr WindowLayout layout{Order, Dimensions};

  HWY_INLINE void set_weights(int axis, int i, V fraction) {
    V weights[Order + 1];
    spline<Order>(fraction, weights);
    for (int n = 0; n <= Order; ++n) store(weights[n], on_nodes_[axis][n] + i);
    spline<Order - 1>(fraction, weights);
    for (int n = 0; n < Order; ++n) store(weights[n], staggered_[axis][n] + i);
  }

  template <int Axis>
  HWY_INLINE static V sum_along(const FieldComponents* node, int part, const V (&weights)[Dimensions][Order + 1]) {
    if constexpr (Axis < 0) {
      return load(node->components + part);
    } else if constexpr (Order == 1) {
      // This form needs one weight, and leaves a uniform field exact.
      const V low = sum_along<Axis - 1>(node, part, weights);
      return mul_add(weights[Axis][1], sum_along<Axis - 1>(node + layout.stride(Axis), part, weights) - low, low);
    } else {
      V sum = weights[Axis][0] * sum_along<Axis - 1>(node, part, weights);
#pragma GCC unroll 3
      for (int n = 1; n <= Order; ++n) {
        sum = mul_add(weights[Axis][n], sum_along<Axis - 1>(node + n * layout.stride(Axis), part, weights), sum);
      }
      return sum;
    }
  }

  alignas(64) ChunkArray on_nodes_[Dimensions][Order + 1];
  alignas(64) ChunkArray staggered_[Dimensions][Order];
  alignas(64) std::int32_t offsets_[vector_chunk];
};

/// Turns each particle's fields into one array for each component of the forces.
void set_forces(FieldComponents* fields, int length, const GatherSettings& settings, ChunkArray* acceleration,
                ChunkArray* gyration) {
  const FieldComponents uniform = settings.uniform;
  const V factor = all(settings.charge_per_mass);
  for (int i = length; i % lanes != 0; ++i) fields[i] = {};
#pragma GCC unroll 6
  for (int part = 0; part < 6; part += lanes) {
    const bool is_gathered = part < settings.components;
    for (int i = 0; i < length; i += lanes) {
      V square[lanes];
      for (V& row : square) row = all(0);
      if (is_gathered) {
        for (int lane = 0; lane < lanes; ++lane) square[lane] = load(fields[i + lane].components + part);
        transpose<1>(doubles, square);
      }
      for (int k = part; k < part + lanes && k < 6; ++k) {
        double* const force = k < 3 ? acceleration[k] : gyration[k - 3];
        store((square[k - part] + all(uniform.components[k])) * factor, force + i);
      }
    }
  }
}

template <int Order, int Dimensions>
void gather(const Window& window, ParticleRange chunk, const GatherSettings& settings, ChunkArray* acceleration,
            ChunkArray* gyration) {
  FieldComponents fields[vector_chunk];
  if (settings.components > 0) {
    const GatherShapes<Order, Dimensions> shapes(window, chunk);
    for (int part = 0; part < settings.components; part += lanes) {
      shapes.interpolate(window.fields, settings, part, chunk.length, fields);
    }
  }
  set_forces(fields, chunk.length, settings, acceleration, gyration);
}
