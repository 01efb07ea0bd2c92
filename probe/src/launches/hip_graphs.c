#include "launches/hip_graphs.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "launches/hip_streams.h"
#include "launches/kernels.h"
#include "libraries/real.h"

enum { MAX_NODES = 1 << 20, MAX_DEPTH = 16 };

// A node does not say whether its function is a host's or a module's. Asking for a host function's name is harmless
// for both. Asking for a module function's reads the handle, which lies in no library.
static const char *ask_name(const void *function) {
  const char *name = real.hipKernelNameRefByPtr ? real.hipKernelNameRefByPtr(function, NULL) : NULL;
  Dl_info library;
  if (!name && function && real.hipKernelNameRef && !dladdr(function, &library)) {
    name = real.hipKernelNameRef(function);
  }
  return name;
}

bool hip_graph_node(const struct hip_kernel_node *params, struct node *node) {
  int device = hip_current_device();
  if (device < 0) {
    return false;
  }

  node->kernel = kernel_cached_counter(params->function, device, 0);
  if (!node->kernel) {
    node->kernel = kernel_add(params->function, ask_name(params->function), device, 0);
  }
  const dim3 sizes[] = {params->grid, params->block};
  node->sizes = hash_bytes(sizes, sizeof sizes);
  return node->kernel != NULL;
}

static bool append(struct nodes *nodes, struct node node) {
  bool is_full = (nodes->count & (nodes->count - 1)) == 0;  // the room is always a power of two
  if (is_full) {
    size_t room = MAX(2 * nodes->count, 1);
    struct node *grown = room <= MAX_NODES ? realloc(nodes->list, room * sizeof node) : NULL;
    if (!grown) {
      return false;
    }
    nodes->list = grown;
  }
  nodes->list[nodes->count] = node;
  nodes->count++;
  return true;
}

static bool read_graph(void *graph, void *top, int depth, struct nodes *nodes);

static bool read_node(void *handle, void *top, int depth, struct nodes *nodes) {
  int type;
  if (real.hipGraphNodeGetType(handle, &type) != 0) {
    return false;
  }

  if (type == HIP_CHILD_GRAPH_NODE) {
    void *child;
    return real.hipGraphChildGraphNodeGetGraph(handle, &child) == 0 && read_graph(child, top, depth + 1, nodes);
  }
  if (type == HIP_KERNEL_NODE) {
    struct hip_kernel_node params;
    struct node node = {.handle = handle, .top = top};
    return real.hipGraphKernelNodeGetParams(handle, &params) == 0 && hip_graph_node(&params, &node) &&
           append(nodes, node);
  }
  return true;
}

static bool read_graph(void *graph, void *top, int depth, struct nodes *nodes) {
  size_t count = 0;
  if (depth > MAX_DEPTH || real.hipGraphGetNodes(graph, NULL, &count) != 0 || count > MAX_NODES) {
    return false;
  }
  if (count == 0) {
    return true;
  }

  void **handles = calloc(count, sizeof *handles);
  bool whole = handles && real.hipGraphGetNodes(graph, handles, &count) == 0;
  for (size_t i = 0; whole && i < count; i++) {
    whole = read_node(handles[i], top ? top : handles[i], depth, nodes);
  }
  free(handles);
  return whole;
}

struct nodes hip_graph_nodes(void *graph) {
  struct nodes nodes = {.count = 0};
  bool can_ask = real.hipGraphGetNodes && real.hipGraphNodeGetType && real.hipGraphKernelNodeGetParams &&
                 real.hipGraphChildGraphNodeGetGraph;
  nodes.known = can_ask && read_graph(graph, NULL, 0, &nodes);
  memory_adopt(nodes.list);
  return nodes;
}
