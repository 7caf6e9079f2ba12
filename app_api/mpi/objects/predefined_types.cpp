// The predefined datatypes, and the predefined operations on each.

#include <complex>
#include <functional>

#include "app_api/mpi/objects/datatype.hpp"
#include "app_api/mpi/objects/message_buffer.hpp"

namespace rondo::mpi {
namespace {

/// A pair for MPI_MINLOC and MPI_MAXLOC, as it travels.
template <class T, class Index>
struct [[gnu::packed]] ValueAndIndex {
  T value;
  Index index;
};

/// Of equal values, the one with the lower index wins.
template <class Compare>
struct Extreme {
  template <class T, class Index>
  ValueAndIndex<T, Index> operator()(ValueAndIndex<T, Index> left, ValueAndIndex<T, Index> right) const {
    if (left.value == right.value) return left.index < right.index ? left : right;
    return Compare{}(T{left.value}, T{right.value}) ? left : right;
  }
};

struct LogicalXor {
  bool operator()(bool left, bool right) const { return left != right; }
};

template <class T, class Combine>
detail::Reduction reduction_by() {
  static constexpr Combine combine{};
  return detail::Reduction::of<T>(combine);
}

template <class T>
std::optional<detail::Reduction> logic_of(MPI_Op op) {
  if (op == MPI_LAND) return reduction_by<T, std::logical_and<>>();
  if (op == MPI_LOR) return reduction_by<T, std::logical_or<>>();
  if (op == MPI_LXOR) return reduction_by<T, LogicalXor>();
  if (op == MPI_BAND) return reduction_by<T, std::bit_and<>>();
  if (op == MPI_BOR) return reduction_by<T, std::bit_or<>>();
  if (op == MPI_BXOR) return reduction_by<T, std::bit_xor<>>();
  return std::nullopt;
}

template <class T>
std::optional<detail::Reduction> reduction_of(MPI_Op op) {
  if constexpr (requires(T pair) { pair.index; }) {
    if (op == MPI_MINLOC) return reduction_by<T, Extreme<std::less<>>>();
    if (op == MPI_MAXLOC) return reduction_by<T, Extreme<std::greater<>>>();
  } else if constexpr (!std::is_same_v<T, bool>) {
    if (op == MPI_SUM) return reduction_by<T, Sum>();
    if (op == MPI_PROD) return reduction_by<T, std::multiplies<>>();
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (op == MPI_MIN) return reduction_by<T, Min>();
    if (op == MPI_MAX) return reduction_by<T, Max>();
  }
  if constexpr (std::is_integral_v<T>) return logic_of<T>(op);
  return std::nullopt;
}

/// Programs that work elsewhere mix signed with unsigned integers, and bytes with anything.
template <class T>
constexpr detail::ElementType lenient_type() {
  if constexpr (sizeof(T) == 1) {
    return detail::ElementType::packed;
  } else if constexpr (std::is_integral_v<T>) {
    return detail::element_type<std::make_signed_t<T>>();
  } else {
    return detail::element_type<T>();
  }
}

template <class T>
constexpr Scalar scalar_of{sizeof(T), lenient_type<T>(), reduction_of<T>};

template <class T>
Layout plain() {
  return {scalar_of<T>, alignof(T)};
}

template <class T, class Index = int>
Layout with_index() {
  struct Pair {
    T value;
    Index index;
  };
  Layout layout(
      {{std::make_shared<Layout>(plain<T>())}, {std::make_shared<Layout>(plain<Index>()), offsetof(Pair, index)}});
  layout.pad();
  layout.reduce_as(scalar_of<ValueAndIndex<T, Index>>);
  return layout;
}

Layout bound_marker(std::optional<MPI_Aint> lower, std::optional<MPI_Aint> upper) {
  Layout layout(std::vector<Layout::Part>{});
  layout.fix_bounds(lower, upper);
  return layout;
}

}  // namespace

void predefine_datatypes(HandleTable<MPI_Datatype, Datatype>& types) {
  const auto named = std::make_shared<const Datatype::Contents>();
  const auto define = [&](MPI_Datatype handle, const char* name, Layout layout) {
    if (layout.size() > 0 && layout.is_dense(2)) {
      plain_types.at(number_of(handle)) = {static_cast<std::uint8_t>(layout.size()), layout.scalar()->type};
    }
    types.predefine(handle, {std::make_shared<Layout>(std::move(layout)), true, named, handle, name});
  };
#define RONDO_DEFINE(handle, layout) define(handle, #handle, layout)
  RONDO_DEFINE(MPI_CHAR, plain<char>());
  RONDO_DEFINE(MPI_SIGNED_CHAR, plain<signed char>());
  RONDO_DEFINE(MPI_UNSIGNED_CHAR, plain<unsigned char>());
  RONDO_DEFINE(MPI_BYTE, plain<unsigned char>());
  RONDO_DEFINE(MPI_PACKED, plain<unsigned char>());
  RONDO_DEFINE(MPI_WCHAR, plain<wchar_t>());
  RONDO_DEFINE(MPI_SHORT, plain<short>());
  RONDO_DEFINE(MPI_UNSIGNED_SHORT, plain<unsigned short>());
  RONDO_DEFINE(MPI_INT, plain<int>());
  RONDO_DEFINE(MPI_UNSIGNED, plain<unsigned>());
  RONDO_DEFINE(MPI_LONG, plain<long>());
  RONDO_DEFINE(MPI_UNSIGNED_LONG, plain<unsigned long>());
  RONDO_DEFINE(MPI_LONG_LONG_INT, plain<long long>());
  RONDO_DEFINE(MPI_UNSIGNED_LONG_LONG, plain<unsigned long long>());
  RONDO_DEFINE(MPI_INT8_T, plain<std::int8_t>());
  RONDO_DEFINE(MPI_INT16_T, plain<std::int16_t>());
  RONDO_DEFINE(MPI_INT32_T, plain<std::int32_t>());
  RONDO_DEFINE(MPI_INT64_T, plain<std::int64_t>());
  RONDO_DEFINE(MPI_UINT8_T, plain<std::uint8_t>());
  RONDO_DEFINE(MPI_UINT16_T, plain<std::uint16_t>());
  RONDO_DEFINE(MPI_UINT32_T, plain<std::uint32_t>());
  RONDO_DEFINE(MPI_UINT64_T, plain<std::uint64_t>());
  RONDO_DEFINE(MPI_AINT, plain<MPI_Aint>());
  RONDO_DEFINE(MPI_OFFSET, plain<MPI_Offset>());
  RONDO_DEFINE(MPI_COUNT, plain<MPI_Count>());
  RONDO_DEFINE(MPI_FLOAT, plain<float>());
  RONDO_DEFINE(MPI_DOUBLE, plain<double>());
  RONDO_DEFINE(MPI_LONG_DOUBLE, plain<long double>());
  RONDO_DEFINE(MPI_C_BOOL, plain<bool>());
  RONDO_DEFINE(MPI_CXX_BOOL, plain<bool>());
  RONDO_DEFINE(MPI_C_FLOAT_COMPLEX, plain<std::complex<float>>());
  RONDO_DEFINE(MPI_C_DOUBLE_COMPLEX, plain<std::complex<double>>());
  RONDO_DEFINE(MPI_C_LONG_DOUBLE_COMPLEX, plain<std::complex<long double>>());
  RONDO_DEFINE(MPI_CXX_FLOAT_COMPLEX, plain<std::complex<float>>());
  RONDO_DEFINE(MPI_CXX_DOUBLE_COMPLEX, plain<std::complex<double>>());
  RONDO_DEFINE(MPI_CXX_LONG_DOUBLE_COMPLEX, plain<std::complex<long double>>());
  RONDO_DEFINE(MPI_CHARACTER, plain<char>());
  RONDO_DEFINE(MPI_LOGICAL, plain<int>());
  RONDO_DEFINE(MPI_INTEGER, plain<int>());
  RONDO_DEFINE(MPI_INTEGER4, plain<std::int32_t>());
  RONDO_DEFINE(MPI_INTEGER8, plain<std::int64_t>());
  RONDO_DEFINE(MPI_REAL, plain<float>());
  RONDO_DEFINE(MPI_REAL4, plain<float>());
  RONDO_DEFINE(MPI_REAL8, plain<double>());
  RONDO_DEFINE(MPI_DOUBLE_PRECISION, plain<double>());
  RONDO_DEFINE(MPI_COMPLEX, plain<std::complex<float>>());
  RONDO_DEFINE(MPI_DOUBLE_COMPLEX, plain<std::complex<double>>());
  RONDO_DEFINE(MPI_INTEGER1, plain<std::int8_t>());
  RONDO_DEFINE(MPI_INTEGER2, plain<std::int16_t>());
  RONDO_DEFINE(MPI_COMPLEX8, plain<std::complex<float>>());
  RONDO_DEFINE(MPI_COMPLEX16, plain<std::complex<double>>());
  RONDO_DEFINE(MPI_2INTEGER, with_index<int>());
  RONDO_DEFINE(MPI_2REAL, (with_index<float, float>()));
  RONDO_DEFINE(MPI_2DOUBLE_PRECISION, (with_index<double, double>()));
  RONDO_DEFINE(MPI_FLOAT_INT, with_index<float>());
  RONDO_DEFINE(MPI_DOUBLE_INT, with_index<double>());
  RONDO_DEFINE(MPI_LONG_INT, with_index<long>());
  RONDO_DEFINE(MPI_2INT, with_index<int>());
  RONDO_DEFINE(MPI_SHORT_INT, with_index<short>());
  RONDO_DEFINE(MPI_LONG_DOUBLE_INT, with_index<long double>());
  RONDO_DEFINE(MPI_LB, bound_marker(0, std::nullopt));
  RONDO_DEFINE(MPI_UB, bound_marker(std::nullopt, 0));
#undef RONDO_DEFINE
}

}  // namespace rondo::mpi
