// Deposits into a window. Weights are found with a particle in each lane, and added with a row of nodes in a vector.

/// So many particles have their weights found before any is added. Two short loops let a core overlap more of them.
constexpr int batch = 32;

/// What each particle of a batch adds to one array: each of its rows times each of its factors.
template <int Rows, int Nodes, int Factors>
class RowProducts {
 public:
  /// Sets the particles from `i` on.
  HWY_INLINE void set(int i, const V (&rows)[Rows][Nodes], const V (&factors)[Factors], V offsets) {
    for (int k = 0; k < Rows; ++k) store_interleaved(rows[k], rows_[k] + i * width);
    for (int n = 0; n < Factors; ++n) store(factors[n], factors_[n] + i);
    store_whole(offsets, offsets_ + i);
  }

  template <int RowStride, int FactorStride>
  HWY_INLINE void add(int i, double rounder, double* sums) const {
    constexpr hn::CappedTag<double, width> tag;
    const auto big = hn::Set(tag, rounder);
    for (int part = 0; part < width; part += hn::MaxLanes(tag)) {
      double* const corner = sums + offsets_[i] + part;
      hn::Vec<decltype(tag)> factors[Factors];
      for (int n = 0; n < Factors; ++n) factors[n] = hn::Set(tag, factors_[n][i]);
#pragma GCC unroll 4
      for (int k = 0; k < Rows; ++k) {
        const auto row = hn::Load(tag, rows_[k] + i * width + part);
#pragma GCC unroll 4
        for (int n = 0; n < Factors; ++n) {
          double* const target = corner + k * RowStride + n * FactorStride;
          hn::StoreU(hn::LoadU(tag, target) + (mul_add(row, factors[n], big) - big), tag, target);
        }
      }
    }
  }

 private:
  static constexpr int width = Nodes == 3 ? 4 : Nodes;

  alignas(64) double rows_[Rows][batch * width];
  alignas(64) double factors_[Factors][batch];
  alignas(64) std::int32_t offsets_[batch];
};

template <int Order, int Dimensions>
void deposit_density(const Window& shared_window, ParticleRange chunk, double factor) {
  // No store can alias this copy, so its values stay in registers.
  const Window window = shared_window;
  constexpr WindowLayout layout{Order, Dimensions};
  constexpr int along_y = Dimensions > 1 ? Order + 1 : 1;
  constexpr int along_z = Dimensions > 2 ? Order + 1 : 1;
  RowProducts<along_z, Order + 1, along_y> products;
  const auto set = [&](int i, std::int64_t p) HWY_ATTR {
    V weights[3][Order + 1];
    V offset = all(0);
    for (auto& along : weights) along[0] = all(1);
    for (int axis = 0; axis < Dimensions; ++axis) {
      const V place = shape_place<Order>(window, axis, load(window.positions[window.axes[axis]] + p));
      const V node = clamp(hn::Floor(place), window.first[axis], window.last_gathered[axis]);
      offset = add_offset(window, axis, node, layout.stride(axis), offset);
      spline<Order>(place - node, weights[axis]);
    }
    V rows[along_z][Order + 1];
    V factors[along_y];
    for (int k = 0; k < along_z; ++k) {
      for (int n = 0; n <= Order; ++n) rows[k][n] = weights[0][n] * weights[2][k];
    }
    for (int n = 0; n < along_y; ++n) factors[n] = weights[1][n] * (load(window.weights + p) * all(factor));
    products.set(i, rows, factors, offset);
  };
  for (int first = 0; first < chunk.length; first += batch) {
    const int count = std::min(batch, chunk.length - first);
    for (int i = 0; i < count; i += lanes) set(i, chunk.first + first + i);
    for (int i = 0; i < count; ++i) {
      products.template add<layout.stride(2), layout.stride(1)>(i, window.rounder, window.sums);
    }
  }
}

/// How a shape changes along one axis in a step. An axis that is not resolved has the order 0.
template <int Order>
struct ShapeChange {
  static constexpr int nodes = Order + 1;
  static constexpr int edges = std::max(Order, 1);

  V mean[nodes];
  V difference[nodes];
  /// This is the share of the particle that passes each edge, times the cell's length over the step.
  V flow[edges];
};

/// The current of Esirkepov (Comput. Phys. Commun. 135, 144) is a product of one factor for each axis. Where a shape
/// moves on by a node, that axis's factor is the sum of one on the old nodes and one on the new. So a flight falls into
/// up to 8 *pieces*, each on the nodes of one shape, and all pieces take the same work.
template <int Order, int Dimensions>
class FlightPieces {
 public:
  /// Makes the pieces, and marks the particles that get none.
  HWY_INLINE ChunkMask split(const Window& window, ParticleRange chunk, const Flights& flights) {
    ChunkMask near = 0;
    ChunkMask staying = 0;
    for (int i = 0; i < chunk.length; i += lanes) {
      V longest_hop = all(0);
      auto is_inside = hn::FirstN(doubles, lanes);
      for (int axis = 0; axis < Dimensions; ++axis) {
        const V start = shape_place<Order>(window, axis, load(flights.from[window.axes[axis]] + i));
        const V end = shape_place<Order>(window, axis, load(window.positions[window.axes[axis]] + chunk.first + i));
        const V node = hn::Floor(start);
        const V hop = hn::Abs(hn::Floor(end) - node);
        longest_hop = hn::Max(hop, longest_hop);
        is_inside =
            hn::And(is_inside, hn::And(hop <= all(1), node == clamp(node, window.first[axis], window.last[axis])));
        store(start, starts_[axis] + i);
        store(end, ends_[axis] + i);
        store(node, nodes_[axis] + i);
      }
      for (int axis = Dimensions; axis < 3; ++axis) {
        store(load(flights.velocities[window.axes[axis]] + i), velocities_[axis] + i);
      }
      store(load(window.weights + chunk.first + i), weights_ + i);
      near |= bits_of(is_inside, i);
      staying |= bits_of(longest_hop == all(0), i);
    }

    count_ = chunk.length;
    const ChunkMask far = ~near & first_bits(chunk.length);
    for (ChunkMask rest = far; rest != 0; rest &= rest - 1) clear(window, std::countr_zero(rest));
    const ChunkMask moving = near & ~staying & first_bits(chunk.length);
    for (ChunkMask rest = moving; rest != 0; rest &= rest - 1) add_pieces_of(std::countr_zero(rest));
    for (int i = count_; i % lanes != 0; ++i) clear(window, i);
    return far;
  }

  HWY_INLINE void deposit(const Window& window, double charge, double dt) const {
    double cell_speeds[Dimensions];
    for (int axis = 0; axis < Dimensions; ++axis) cell_speeds[axis] = 1 / (window.inverse_spacing[axis] * dt);
    Products<0> along_x;
    Products<1> along_y;
    Products<2> along_z;
    for (int first = 0; first < count_; first += batch) {
      const int count = std::min(batch, count_ - first);
      for (int i = 0; i < count; i += lanes) {
        const int piece = first + i;
        const V charges = load(weights_ + piece) * all(charge);
        const auto x = change_along<0>(piece, cell_speeds);
        const auto y = change_along<1>(piece, cell_speeds);
        const auto z = change_along<2>(piece, cell_speeds);
        const V offsets = offsets_of<1>(window, piece);
        set_products(along_x, i, charges, x, y, z, offsets_of<0>(window, piece));
        set_products(along_y, i, charges, y, x, z, offsets);
        set_products(along_z, i, charges, z, x, y, offsets);
      }
      for (int i = 0; i < count; ++i) {
        add<0>(along_x, i, window);
        add<1>(along_y, i, window);
        add<2>(along_z, i, window);
      }
    }
  }

 private:
  static constexpr WindowLayout layout{Order, Dimensions};
  /// A spare cache line keeps the arrays from competing for one cache set.
  static constexpr int capacity = (vector_chunk << Dimensions) + 8;

  static constexpr int order_along(int axis) { return axis < Dimensions ? Order : 0; }
  /// A component's rows run along the first of the other two axes, and follow one another along the second.
  static constexpr int row_axis(int component) { return component == 0 ? 1 : 0; }
  static constexpr int across_axis(int component) { return component == 2 ? 1 : 2; }
  template <int Component>
  using Products = RowProducts<order_along(across_axis(Component)) + 1, order_along(row_axis(Component)) + 1,
                               std::max(order_along(Component), 1)>;

  /// Leaves a piece that adds nothing.
  HWY_INLINE void clear(const Window& window, int i) {
    weights_[i] = 0;
    for (int axis = 0; axis < Dimensions; ++axis)
      starts_[axis][i] = ends_[axis][i] = nodes_[axis][i] = window.first[axis];
    for (int axis = Dimensions; axis < 3; ++axis) velocities_[axis][i] = 0;
  }

  /// Adds a piece for each set of the axes along which the shape moves on.
  HWY_INLINE void add_pieces_of(int i) {
    double nodes[Dimensions][2];
    unsigned moved = 0;
    for (int axis = 0; axis < Dimensions; ++axis) {
      nodes[axis][0] = nodes_[axis][i];
      nodes[axis][1] = std::floor(ends_[axis][i]);
      moved |= unsigned{nodes[axis][0] != nodes[axis][1]} << axis;
    }
    for (unsigned set = moved; set != 0; set = (set - 1) & moved, ++count_) {
      weights_[count_] = weights_[i];
      for (int axis = 0; axis < Dimensions; ++axis) {
        starts_[axis][count_] = starts_[axis][i];
        ends_[axis][count_] = ends_[axis][i];
        nodes_[axis][count_] = nodes[axis][set >> axis & 1];
      }
      for (int axis = Dimensions; axis < 3; ++axis) velocities_[axis][count_] = velocities_[axis][i];
    }
  }

  template <int Axis>
  HWY_INLINE auto change_along(int i, const double* cell_speeds) const {
    if constexpr (Axis >= Dimensions) {
      return ShapeChange<0>{{all(1)}, {all(0)}, {load(velocities_[Axis] + i)}};
    } else {
      const V node = load(nodes_[Axis] + i);
      const V start = load(starts_[Axis] + i);
      const V end = load(ends_[Axis] + i);
      // An end of the flight that lies on other nodes counts for the flow as far as the border, and for nothing else.
      V before[Order + 1];
      V after[Order + 1];
      spline<Order>(clamp(start - node, 0, 1), before);
      spline<Order>(clamp(end - node, 0, 1), after);
      // An implicit constructor would not be compiled for these vectors, and could not call that of NEON's.
      ShapeChange<Order> change{};
      V passed = after[Order] - before[Order];
      for (int n = Order - 1; n >= 0; --n) {
        change.flow[n] = passed * all(cell_speeds[Axis]);
        passed += after[n] - before[n];
      }
      for (int n = 0; n <= Order; ++n) {
        const V own_before = hn::IfThenElseZero(hn::Floor(start) == node, before[n]);
        const V own_after = hn::IfThenElseZero(hn::Floor(end) == node, after[n]);
        change.mean[n] = (own_before + own_after) * all(0.5);
        change.difference[n] = own_after - own_before;
      }
      return change;
    }
  }

  template <class Result, class Along, class Row, class Other>
  HWY_INLINE static void set_products(Result& products, int i, V charges, const Along& along, const Row& row,
                                      const Other& across, V offsets) {
    V shares[Other::nodes][Row::nodes];
    for (int k = 0; k < Other::nodes; ++k) {
      for (int n = 0; n < Row::nodes; ++n) {
        shares[k][n] = row.mean[n] * across.mean[k];
        if constexpr (Row::nodes > 1 && Other::nodes > 1) {
          shares[k][n] = mul_add(row.difference[n], across.difference[k] * all(1.0 / 12), shares[k][n]);
        }
      }
    }
    V flows[Along::edges];
    for (int n = 0; n < Along::edges; ++n) flows[n] = along.flow[n] * charges;
    products.set(i, shares, flows, offsets);
  }

  template <int Component>
  HWY_INLINE V offsets_of(const Window& window, int i) const {
    V offsets = all(0);
    for (int axis = 0; axis < Dimensions; ++axis) {
      offsets = add_offset(window, axis, load(nodes_[axis] + i), layout.current_stride(Component, axis), offsets);
    }
    return offsets;
  }

  template <int Component>
  HWY_INLINE static void add(const Products<Component>& products, int i, const Window& window) {
    constexpr int row_stride = layout.current_stride(Component, across_axis(Component));
    constexpr int edge_stride = layout.current_stride(Component, Component);
    products.template add<row_stride, edge_stride>(i, window.rounder, window.sums + Component * layout.size());
  }

  /// The ends of each piece's whole flight are as `shape_place` gives them. `nodes_` has its lowest node.
  alignas(64) double starts_[Dimensions][capacity];
  alignas(64) double ends_[Dimensions][capacity];
  alignas(64) double nodes_[Dimensions][capacity];
  /// These count only along the axes that are not resolved.
  alignas(64) double velocities_[3][capacity];
  alignas(64) double weights_[capacity];
  int count_;
};

template <int Order, int Dimensions>
ChunkMask deposit_current(const Window& shared_window, ParticleRange chunk, const Flights& flights, double charge) {
  // No store can alias this copy, so its values stay in registers.
  const Window window = shared_window;
  FlightPieces<Order, Dimensions> pieces;
  const ChunkMask far = pieces.split(window, chunk, flights);
  pieces.deposit(window, charge, flights.dt);
  return far;
}
