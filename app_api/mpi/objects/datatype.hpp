#pragma once

#include <string>
#include <vector>

#include "app_api/mpi/objects/attributes.hpp"
#include "app_api/mpi/objects/handle_table.hpp"
#include "app_api/mpi/objects/layout.hpp"

namespace rondo::mpi {

struct Datatype {
  /// The arguments that it was made from, in the order in which MPI_Type_get_contents returns them.
  struct Contents {
    int combiner = MPI_COMBINER_NAMED;
    std::vector<int> integers = {};
    std::vector<MPI_Aint> addresses = {};
    std::vector<Datatype> types = {};
  };

  Layout::Shared layout;
  bool committed = false;
  std::shared_ptr<const Contents> contents;
  /// This is the handle of a predefined datatype, and null for any other.
  MPI_Datatype constant = MPI_DATATYPE_NULL;
  std::string name = {};
  /// They are in the order in which they were set.
  std::vector<Attribute> attributes = {};
};

void predefine_datatypes(HandleTable<MPI_Datatype, Datatype>& types);

}  // namespace rondo::mpi
