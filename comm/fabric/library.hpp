#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "comm/rdma/shared_library.hpp"

namespace rondo::comm {

/// The functions of libfabric. All others are inline in its headers.
class FabricLibrary {
  SharedLibrary library_{"libfabric", "version 1.9"};

 public:
  RONDO_FUNCTION(getinfo, fi_getinfo);
  RONDO_FUNCTION(dupinfo, fi_dupinfo);
  RONDO_FUNCTION(freeinfo, fi_freeinfo);
  RONDO_FUNCTION(fabric, fi_fabric);
  RONDO_FUNCTION(strerror, fi_strerror);
  RONDO_FUNCTION(version, fi_version);
};

}  // namespace rondo::comm
