// Values that a program attaches to communicators and datatypes.

#include "app_api/mpi/objects/attribute_functions.hpp"
#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

int add_key(AttributeKey key) {
  session().keys.push_back(key);
  return std::ssize(session().keys) - 1;
}

int copy_unchanged(void* value, void* copy, int* copied) {
  *static_cast<void**>(copy) = value;
  *copied = 1;
  return MPI_SUCCESS;
}

}  // namespace

extern "C" {

int MPI_Comm_create_keyval(MPI_Comm_copy_attr_function* copy, MPI_Comm_delete_attr_function* remove, int* key,
                           void* state) {
  return call([&] {
    require_pointer(key, "comm_keyval");
    *key = add_key(AttributeCallbacks<MPI_Comm>{copy, remove, state});
  });
}

int MPI_Comm_free_keyval(int* key) {
  return call([&] {
    require_pointer(key, "comm_keyval");
    callbacks_of<MPI_Comm>(*key);
    *key = MPI_KEYVAL_INVALID;
  });
}

int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  return call(comm, [&] { set_attribute(comm, key, value); });
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* found) {
  return call(comm, [&] {
    require_pointer(value, "attribute_val");
    require_pointer(found, "flag");
    get(comm);
    const auto predefined = session().predefined_attributes.find(key);
    const bool is_predefined = predefined != session().predefined_attributes.end();
    if (is_predefined) *static_cast<int**>(value) = &predefined->second;
    *found = is_predefined || find_attribute(comm, key, value);
  });
}

int MPI_Comm_delete_attr(MPI_Comm comm, int key) {
  return call(comm, [&] { delete_attribute(comm, key); });
}

int MPI_COMM_DUP_FN(MPI_Comm, int, void*, void* value, void* copy, int* copied) {
  return copy_unchanged(value, copy, copied);
}

int MPI_Type_create_keyval(MPI_Type_copy_attr_function* copy, MPI_Type_delete_attr_function* remove, int* key,
                           void* state) {
  return call([&] {
    require_pointer(key, "type_keyval");
    *key = add_key(AttributeCallbacks<MPI_Datatype>{copy, remove, state});
  });
}

int MPI_Type_free_keyval(int* key) {
  return call([&] {
    require_pointer(key, "type_keyval");
    callbacks_of<MPI_Datatype>(*key);
    *key = MPI_KEYVAL_INVALID;
  });
}

int MPI_Type_set_attr(MPI_Datatype type, int key, void* value) {
  return call([&] { set_attribute(type, key, value); });
}

int MPI_Type_get_attr(MPI_Datatype type, int key, void* value, int* found) {
  return call([&] {
    require_pointer(value, "attribute_val");
    require_pointer(found, "flag");
    *found = find_attribute(type, key, value);
  });
}

int MPI_Type_delete_attr(MPI_Datatype type, int key) {
  return call([&] { delete_attribute(type, key); });
}

int MPI_TYPE_DUP_FN(MPI_Datatype, int, void*, void* value, void* copy, int* copied) {
  return copy_unchanged(value, copy, copied);
}

}  // extern "C"
}  // namespace rondo::mpi
