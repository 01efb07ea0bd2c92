#include "state/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/locks.h"
#include "base/memory.h"

enum { CHAIN_BITS = 12 };

struct graph {
  struct graph *next;
  const void *handle;
  struct nodes nodes;
  struct counter *counter;  // of its latest launch; NULL if it has changed since
  size_t last_found;        // a job mostly updates nodes in their order, so a search begins here
};

static struct graph *chains[1 << CHAIN_BITS];  // under shared_lock, as is all that they hold

// link_to returns the link that points to a graph, or the empty one at the end of its chain.
static struct graph **link_to(const void *handle) {
  struct graph **link = &chains[hash_slot((uintptr_t)handle, CHAIN_BITS)];
  while (*link && (*link)->handle != handle) {
    link = &(*link)->next;
  }
  return link;
}

void graph_destroyed(void *handle) {
  pthread_mutex_lock(&shared_lock);
  struct graph **link = link_to(handle);
  struct graph *graph = *link;
  if (graph) {
    *link = graph->next;
    free(graph->nodes.list);
    free(graph);
  }
  pthread_mutex_unlock(&shared_lock);
}

void graph_instantiated(void *handle, struct nodes nodes) {
  graph_destroyed(handle);  // a device's reset frees graphs unseen
  struct graph *graph = nodes.known ? memory_take(sizeof *graph) : NULL;
  if (!graph) {
    free(nodes.list);
    return;
  }
  *graph = (struct graph){.handle = handle, .nodes = nodes};

  pthread_mutex_lock(&shared_lock);
  *link_to(handle) = graph;
  pthread_mutex_unlock(&shared_lock);
}

// nodes_under returns the run of a graph's nodes whose top is `top`. It may be empty.
static struct nodes nodes_under(struct graph *graph, void *top) {
  struct node *list = graph->nodes.list;
  size_t count = graph->nodes.count;
  for (size_t tried = 0; tried < count; tried++) {
    size_t first = (graph->last_found + tried) % count;
    if (list[first].top != top) {
      continue;
    }

    size_t end = first + 1;
    while (end < count && list[end].top == top) {
      end++;
    }
    graph->last_found = first;
    return (struct nodes){.list = list + first, .count = end - first};
  }
  return (struct nodes){.count = 0};
}

static void update(struct graph *graph, void *top, struct nodes now) {
  struct nodes before = top ? nodes_under(graph, top) : graph->nodes;
  if (!now.known || now.count != before.count) {
    graph->nodes.known = false;
    return;
  }

  for (size_t i = 0; i < now.count; i++) {
    struct node *node = &before.list[i];
    if (node->kernel != now.list[i].kernel || node->sizes != now.list[i].sizes) {
      node->kernel = now.list[i].kernel;
      node->sizes = now.list[i].sizes;
      graph->counter = NULL;
    }
  }
  if (!top) {
    graph->nodes.known = true;
  }
}

void graph_updated(void *handle, void *top, struct nodes nodes) {
  pthread_mutex_lock(&shared_lock);
  struct graph *graph = *link_to(handle);
  if (graph) {
    update(graph, top, nodes);
  }
  pthread_mutex_unlock(&shared_lock);
}

void graph_node_enabled(void *handle, void *node, bool enabled) {
  pthread_mutex_lock(&shared_lock);
  struct graph *graph = *link_to(handle);
  for (size_t i = 0; graph && i < graph->nodes.count; i++) {
    if (graph->nodes.list[i].handle == node) {
      graph->nodes.list[i].disabled = !enabled;
      graph->counter = NULL;
    }
  }
  pthread_mutex_unlock(&shared_lock);
}

// describe fills in a graph's contents, and returns the number of its members, or -1. The order of the nodes does not
// matter, as the runtime's differs from run to run.
static int describe(struct nodes nodes, uint32_t device, uint32_t engine, struct wire_graph *contents) {
  static uint32_t times[MAX_COUNTERS];
  memset(times, 0, sizeof times);

  contents->sizes = 0;
  for (size_t i = 0; i < nodes.count; i++) {
    struct node *node = &nodes.list[i];
    if (node->disabled) {
      continue;
    }
    struct counter *kernel = counter_moved(node->kernel, device, engine);
    if (!kernel) {
      return -1;
    }
    times[kernel->id]++;
    contents->sizes += hash_mix(kernel->subject_hash ^ node->sizes);
  }

  int members = 0;
  for (uint32_t id = 0; id < counter_count; id++) {
    if (times[id] > 0) {
      contents->members[members] = (struct wire_member){.counter = id, .times = times[id]};
      members++;
    }
  }
  return members;
}

static struct counter *find_counter(struct graph *graph, uint32_t device, uint32_t engine) {
  if (graph->counter && graph->counter->device == device && graph->counter->engine == engine) {
    return graph->counter;
  }

  static struct wire_graph contents;
  int members = describe(graph->nodes, device, engine, &contents);
  graph->counter = members < 0 ? NULL : counter_of_graph(&contents, members, device, engine);
  return graph->counter;
}

struct counter *graph_counter(const void *handle, uint32_t device, uint32_t engine) {
  pthread_mutex_lock(&shared_lock);
  struct graph *graph = *link_to(handle);
  struct counter *counter = graph && graph->nodes.known ? find_counter(graph, device, engine) : NULL;
  pthread_mutex_unlock(&shared_lock);
  return counter;
}

void graphs_forget(void) {
  memset(chains, 0, sizeof chains);
}
