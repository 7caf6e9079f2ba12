#include "app_api/job/kokkos_session.hpp"

#include <array>

namespace rondo::job {
namespace {

#ifdef KOKKOS_ENABLE_CUDA
void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw Error(std::string("this program was built for CUDA, and finds no GPU to use: ") + cudaGetErrorString(status));
}

std::vector<std::string> addresses_of_gpus() {
  int count = 0;
  check_cuda(cudaGetDeviceCount(&count));
  std::vector<std::string> addresses;
  for (int gpu = 0; gpu < count; ++gpu) {
    std::array<char, 32> address{};
    check_cuda(cudaDeviceGetPCIBusId(address.data(), static_cast<int>(address.size()), gpu));
    addresses.emplace_back(address.data());
  }
  return addresses;
}
#endif

}  // namespace

// Kokkos' warnings are turned off, since they are about binding, which the launcher has done.
Kokkos::ScopeGuard start_kokkos(const Runtime& runtime) {
#if KOKKOS_VERSION >= 30700
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(runtime.cores()).set_disable_warnings(true);
#ifdef KOKKOS_ENABLE_CUDA
  settings.set_device_id(static_cast<int>(runtime.choose_device(addresses_of_gpus())));
#endif
#else
  Kokkos::InitArguments settings(runtime.cores());
  settings.disable_warnings = true;
#endif
  return Kokkos::ScopeGuard(settings);  // NOLINT(modernize-return-braced-init-list): explicit in Kokkos 4
}

}  // namespace rondo::job
