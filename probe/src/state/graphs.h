// The kernels that each of the job's executable graphs holds. Any thread may call these.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "state/counters.h"

// One kernel of a graph.
struct node {
  void *handle;            // in the graph that was instantiated, which is how the job names it in updates
  void *top;               // the same, or the outermost child graph's node that it lies in
  struct counter *kernel;  // on any device
  uint64_t sizes;          // a hash of its grid and its block
  bool disabled;
};

// The kernels of a graph and of its child graphs, in the runtime's order.
struct nodes {
  struct node *list;
  size_t count;
  bool known;  // false if they could not all be read
};

// graph_instantiated takes over the list.
void graph_instantiated(void *graph, struct nodes nodes);

// graph_updated puts other kernels in the places of those under `top`, or of all if `top` is NULL.
void graph_updated(void *graph, void *top, struct nodes nodes);

void graph_node_enabled(void *graph, void *node, bool enabled);

void graph_destroyed(void *graph);

// graph_counter returns the counter of what a graph now holds. It returns NULL if that is unknown, or finds no room.
struct counter *graph_counter(const void *graph, uint32_t device, uint32_t engine);

void graphs_forget(void);
