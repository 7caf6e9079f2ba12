#include <string.h>

#include "tour.h"

#define WORLD MPI_COMM_WORLD

enum { most_neighbours = 4, length = 3 * most_neighbours };
static int out[length], in[length];

static void show(const char* what) {
  note_ints(what, in, length);
  memset(in, 0, sizeof in);
}

static void trade_in_each_way(MPI_Comm comm) {
  const int twos[] = {2, 2, 2, 2}, ones[] = {1, 1, 1, 1}, offsets[] = {9, 6, 3, 0};
  MPI_Aint byte_offsets[most_neighbours];
  MPI_Datatype pairs[most_neighbours], spaced[most_neighbours], every_other;
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  for (int i = 0; i < most_neighbours; ++i) {
    byte_offsets[i] = offsets[i] * (MPI_Aint)sizeof(int);
    pairs[i] = MPI_2INT;
    spaced[i] = every_other;
  }
  fill(out, length);
  EITHER(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 1, every_other, comm);
  show("neighbor_allgather");
  EITHER(Neighbor_allgatherv, Ineighbor_allgatherv, out, 2, MPI_INT, in, twos, offsets, MPI_INT, comm);
  show("neighbor_allgatherv");
  EITHER(Neighbor_alltoall, Ineighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, comm);
  show("neighbor_alltoall");
  EITHER(Neighbor_alltoallv, Ineighbor_alltoallv, out, twos, offsets, MPI_INT, in, twos, offsets, MPI_INT, comm);
  show("neighbor_alltoallv");
  EITHER(Neighbor_alltoallw, Ineighbor_alltoallw, out, ones, byte_offsets, pairs, in, ones, byte_offsets, spaced, comm);
  show("neighbor_alltoallw");
  MPI_Type_free(&every_other);
}

static void trade_in_both_forms(MPI_Comm comm) {
  for (is_started = 0; is_started < 2; ++is_started) trade_in_each_way(comm);
}

static void trade_on_grids(void) {
  int lengths[2] = {0, 0};
  MPI_Dims_create(size, 2, lengths);
  MPI_Comm grid;
  MPI_Cart_create(WORLD, 2, lengths, (int[]){lengths[0] > 2, 0}, 0, &grid);
  trade_in_both_forms(grid);
  MPI_Comm_free(&grid);

  /* In a periodic dimension of one or two ranks, both neighbours are the same. Open MPI 4 swaps their parts in the
   * non-blocking calls, so those are left out. */
  MPI_Cart_create(WORLD, 2, lengths, (int[]){1, 1}, 0, &grid);
  is_started = 0;
  trade_in_each_way(grid);
  MPI_Comm_free(&grid);
}

static void trade_on_a_graph(void) {
  const int sources[] = {left, (rank + 2) % size, left}, destinations[] = {right, right, (rank + 2 * size - 2) % size};
  const int weights[] = {5, 6, 7}, weights_out[] = {5, 7, 6};
  MPI_Comm graph, copy;
  MPI_Request request;
  MPI_Dist_graph_create_adjacent(WORLD, 3, sources, weights, 3, destinations, weights_out, MPI_INFO_NULL, 0, &graph);
  MPI_Comm_idup(graph, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  int facts[4];
  MPI_Topo_test(copy, &facts[0]);
  facts[0] = facts[0] == MPI_DIST_GRAPH;
  MPI_Dist_graph_neighbors_count(copy, &facts[1], &facts[2], &facts[3]);
  note_ints("graph", facts, 4);
  MPI_Dist_graph_neighbors(copy, 3, in, in + 3, 3, in + 6, in + 9);
  show("edges");
  trade_in_both_forms(copy);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&graph);
}

/* Each rank names the edge that leaves its right neighbour for rank 0. Their order there is not fixed. */
static void name_the_edges_of_others(void) {
  MPI_Comm graph;
  const int one = 1, zero = 0, weight = 10 + right;
  MPI_Dist_graph_create(WORLD, 1, &right, &one, &zero, &weight, MPI_INFO_NULL, 0, &graph);
  int incoming, outgoing, weighted, sources[most_ranks], weights[most_ranks], heard[most_ranks], to, weight_out;
  MPI_Dist_graph_neighbors_count(graph, &incoming, &outgoing, &weighted);
  MPI_Dist_graph_neighbors(graph, incoming, sources, weights, 1, &to, &weight_out);
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, graph);
  for (int i = 0; i < incoming; ++i) in[sources[i]] = 100 * weights[i] + heard[i];
  note("star: %d in, %d out to %d with weight %d, weighted %d", incoming, outgoing, to, weight_out, weighted);
  show("heard");
  MPI_Comm_free(&graph);
}

void tour_neighbours(void) {
  trade_on_grids();
  trade_on_a_graph();
  name_the_edges_of_others();
}
