#include <stddef.h>
#include <string.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

enum { room = 200, middle = 20 };

/* Shows a type of ints: its measures, what two items of it pick out, and where they put it. Then frees the type. */
static void exhibit(const char* name, MPI_Datatype type) {
  MPI_Type_commit(&type);
  int bytes, integers, addresses, types, combiner;
  MPI_Aint lower, extent, true_lower, true_extent;
  MPI_Type_size(type, &bytes);
  MPI_Type_get_extent(type, &lower, &extent);
  MPI_Type_get_true_extent(type, &true_lower, &true_extent);
  MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
  note("%s: %d bytes, %ld + %ld, truly %ld + %ld, made of %d %d %d", name, bytes, (long)lower, (long)extent,
       (long)true_lower, (long)true_extent, integers, addresses, types);

  int out[room], in[room] = {0};
  const int count = 2 * bytes / (int)sizeof(int);
  fill(out, room);
  MPI_Sendrecv(out + middle, 2, type, right, 0, in, room, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
  note_ints("  picks", in, count);

  /* The message ends within the second item, and the type is gone before it comes. */
  memset(in, 0, sizeof in);
  MPI_Request request;
  MPI_Status status;
  MPI_Datatype copy;
  MPI_Type_dup(type, &copy);
  MPI_Irecv(in + middle, 2, copy, left, 1, WORLD, &request);
  MPI_Type_free(&copy);
  MPI_Send(out, count - 1, MPI_INT, right, 1, WORLD);
  MPI_Wait(&request, &status);
  note_status("  part", &status, type);
  note_ints("  puts", in, 80);
  MPI_Type_free(&type);
}

static void exhibit_each_constructor(void) {
  const int lengths[] = {2, 1, 3}, places[] = {6, 0, 2};
  const MPI_Aint byte_places[] = {24, -8, 4};
  MPI_Datatype type, inner;
  MPI_Type_contiguous(3, MPI_INT, &type);
  exhibit("contiguous", type);
  MPI_Type_vector(3, 2, -4, MPI_INT, &type);
  exhibit("backward vector", type);
  MPI_Type_create_hvector(2, 3, 20, MPI_INT, &type);
  exhibit("hvector", type);
  MPI_Type_indexed(3, lengths, places, MPI_INT, &type);
  exhibit("indexed", type);
  MPI_Type_create_hindexed(3, lengths, byte_places, MPI_INT, &type);
  exhibit("hindexed", type);
  MPI_Type_create_indexed_block(3, 2, places, MPI_INT, &type);
  exhibit("indexed block", type);

  MPI_Type_vector(3, 1, 4, MPI_INT, &inner);
  MPI_Type_create_resized(inner, -4, 4, &type);
  MPI_Type_free(&inner);
  MPI_Type_contiguous(2, type, &inner);
  exhibit("column", type);
  exhibit("two columns", inner);

  const int sizes[] = {3, 4, 2}, parts[] = {2, 2, 1}, starts[] = {1, 1, 1};
  const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const int whole[] = {3, 7}, grid[] = {2, 2}, orders[] = {MPI_ORDER_C, MPI_ORDER_FORTRAN};
  for (int i = 0; i < 2; ++i) {
    MPI_Type_create_subarray(3, sizes, parts, starts, orders[i], MPI_INT, &type);
    exhibit("subarray", type);
    MPI_Type_create_darray(4, 1 + i, 2, whole, kinds, blocks, grid, orders[i], MPI_INT, &type);
    exhibit("darray", type);
  }
}

struct Particle {
  char kind;
  double position[2];
  short charge;
};

static void send_structs(void) {
  const int lengths[] = {1, 2, 1};
  const MPI_Aint places[] = {offsetof(struct Particle, kind), offsetof(struct Particle, position),
                             offsetof(struct Particle, charge)};
  const MPI_Datatype members[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT};
  MPI_Datatype type;
  MPI_Type_create_struct(3, lengths, places, members, &type);
  MPI_Type_commit(&type);
  MPI_Aint lower, extent;
  MPI_Type_get_extent(type, &lower, &extent);
  struct Particle particles[2] = {{'e', {rank, 0.5}, -1}, {'p', {1.5, rank}, 1}};
  MPI_Status status;
  MPI_Sendrecv_replace(particles, 2, type, right, 0, left, 0, WORLD, &status);
  note_status("structs", &status, type);
  note("extent %ld; %c %g %g %d", (long)extent, particles[1].kind, particles[1].position[0], particles[1].position[1],
       particles[1].charge);

  /* Packed with a count in front, and unpacked as their members. */
  char packed[256], kind;
  int at = 0, count = 2;
  double position[2];
  MPI_Pack(&count, 1, MPI_INT, packed, sizeof packed, &at, WORLD);
  MPI_Pack(particles, count, type, packed, sizeof packed, &at, WORLD);
  MPI_Bcast(packed, at, MPI_PACKED, 0, WORLD);
  at = 0;
  MPI_Unpack(packed, sizeof packed, &at, &count, 1, MPI_INT, WORLD);
  MPI_Unpack(packed, sizeof packed, &at, &kind, 1, MPI_CHAR, WORLD);
  MPI_Unpack(packed, sizeof packed, &at, position, 2, MPI_DOUBLE, WORLD);
  note("unpacked %d: %c %g %g", count, kind, position[0], position[1]);
  MPI_Type_free(&type);
}

static void send_from_absolute_addresses(void) {
  static int far;
  double near = rank;
  far = -rank - 1;
  const int lengths[] = {1, 1};
  MPI_Aint addresses[2];
  MPI_Get_address(&far, &addresses[0]);
  MPI_Get_address(&near, &addresses[1]);
  const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
  MPI_Datatype type;
  MPI_Type_create_struct(2, lengths, addresses, members, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(MPI_BOTTOM, 1, type, size - 1, WORLD);
  note("from the bottom %d %g", far, near);
  MPI_Type_free(&type);
}

static int note_release(MPI_Datatype type, int key, void* value, void* state) {
  (void)type, (void)key, (void)state;
  note("released %s", (char*)value);
  return MPI_SUCCESS;
}

static void ask_about_a_type(void) {
  MPI_Datatype type, copy;
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
  MPI_Type_vector(3, 1, 2, type, &type);
  MPI_Type_commit(&type);
  MPI_Count lower, extent, elements;
  MPI_Type_get_extent_x(MPI_Type_f2c(MPI_Type_c2f(type)), &lower, &extent);
  MPI_Status status;
  MPI_Status_set_elements(&status, type, 6);
  MPI_Get_elements_x(&status, type, &elements);
  note("extent %lld, elements %lld", (long long)extent, (long long)elements);

  int key, found;
  char* value;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_release, &key, NULL);
  MPI_Type_set_attr(type, key, "label");
  MPI_Type_dup(type, &copy);
  MPI_Type_get_attr(copy, key, (void*)&value, &found);
  note("the copy has %s", found ? value : "nothing");
  MPI_Type_free(&copy);
  MPI_Type_free(&type);
  MPI_Type_free_keyval(&key);
}

void tour_datatypes(void) {
  ask_about_a_type();
  exhibit_each_constructor();
  send_structs();
  send_from_absolute_addresses();
}
