// Calls every function of mpi.h with each of its pointers null in turn, and prints those that do not refuse it.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <set>
#include <string>
#include <type_traits>
#include <utility>

namespace {

/// The calls whose pointers may be null, or that cannot be made here.
bool is_passed_over(const std::string& name) {
  static const std::set<std::string> calls{"MPI_Init",
                                           "MPI_Init_thread",
                                           "MPI_COMM_DUP_FN",
                                           "MPI_TYPE_DUP_FN",
                                           "MPI_Comm_spawn",
                                           "MPI_Type_get_contents",
                                           "MPI_Dist_graph_create",
                                           "MPI_Dist_graph_create_adjacent",
                                           "MPI_Dist_graph_neighbors"};
  const auto ends = [&](const char* suffix) { return name.ends_with(suffix); };
  return calls.contains(name) || std::ranges::any_of(std::array{"atherv", "catterv", "lltoallv", "lltoallw"}, ends);
}

MPI_Comm grid = MPI_COMM_NULL;

template <class T>
concept Complete = requires { sizeof(T); };

/// Buffers and attributes may be null, and so may a status that is only written. A handle points to no complete type.
template <class T, class Target = std::remove_pointer_t<T>>
constexpr bool is_needed =
    std::is_pointer_v<T> && std::is_object_v<Target> && Complete<Target> && !std::is_same_v<T, MPI_Status*>;

template <class T>
T sample(bool is_null) {
  alignas(std::max_align_t) static std::array<char, 2048> room{};
  if constexpr (std::is_same_v<T, MPI_Comm>) {
    return grid;
  } else if constexpr (std::is_integral_v<T>) {
    return 1;
  } else if constexpr (is_needed<T>) {
    return is_null ? nullptr : reinterpret_cast<T>(room.data());
  } else {
    return nullptr;
  }
}

template <class... Parameters>
int try_nulls(const std::string& name, int (*function)(Parameters...)) {
  constexpr std::array<bool, sizeof...(Parameters)> needed{is_needed<Parameters>...};
  int tried = 0;
  for (std::size_t null = 0; null != needed.size() && !is_passed_over(name); ++null) {
    // Ranks are never reordered, so the periods of MPI_Cart_map are not read.
    if (!needed[null] || (name == "MPI_Cart_map" && null == 3)) continue;
    const int code = [&]<std::size_t... place>(std::index_sequence<place...>) {
      return function(sample<Parameters>(place == null)...);
    }(std::index_sequence_for<Parameters...>());
    if (code != MPI_ERR_ARG) std::printf("%s returned %d for argument %zu\n", name.c_str(), code, null + 1);
    ++tried;
  }
  return tried;
}

/// For the functions that return no error code.
int try_nulls(const std::string& /*name*/, ...) { return 0; }

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const int one = 1;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &one, &one, 0, &grid);
  int tried = 0;
#define RONDO_MPI_FUNCTION(result, name, parameters) tried += try_nulls(#name, name);
#include <rondo/mpi/functions.h>
#undef RONDO_MPI_FUNCTION
  std::printf("tried %d\n", tried);
  return MPI_Finalize();
}
