#include "wrappers/hip_graphs.h"

#include <stdlib.h>

#include "launches/hip_graphs.h"
#include "state/graphs.h"

// CALL gives the status of the runtime's function.
#define CALL(name, ...) (BOUND(HIP, name) ? real.name(__VA_ARGS__) : HIP_NOT_SUPPORTED)

// Each after_* function follows the runtime's call, and returns its status.

static int after_instantiate(int status, void **exec, void *graph) {
  if (status == 0) {
    graph_instantiated(*exec, hip_graph_nodes(graph));
  }
  return status;
}

// HIP updates node by node and stops at the first that it refuses, so a failure leaves the contents unknown.
static int after_update(int status, void *exec, void *top, void *graph) {
  struct nodes nodes = {.known = false};
  if (status == 0) {
    nodes = hip_graph_nodes(graph);
  }
  graph_updated(exec, top, nodes);
  free(nodes.list);
  return status;
}

static int after_set_kernel(int status, void *exec, void *handle, const struct hip_kernel_node *params) {
  if (status == 0) {
    struct node node;
    bool known = hip_graph_node(params, &node);
    graph_updated(exec, handle, (struct nodes){.list = &node, .count = 1, .known = known});
  }
  return status;
}

int hipGraphInstantiate(void **exec, void *graph, void **failed_node, char *log, size_t room) {
  return after_instantiate(CALL(hipGraphInstantiate, exec, graph, failed_node, log, room), exec, graph);
}

int hipGraphInstantiateWithFlags(void **exec, void *graph, uint64_t flags) {
  return after_instantiate(CALL(hipGraphInstantiateWithFlags, exec, graph, flags), exec, graph);
}

int hipGraphInstantiateWithParams(void **exec, void *graph, void *params) {
  return after_instantiate(CALL(hipGraphInstantiateWithParams, exec, graph, params), exec, graph);
}

int hipGraphExecUpdate(void *exec, void *graph, void **failed_node, int *result) {
  return after_update(CALL(hipGraphExecUpdate, exec, graph, failed_node, result), exec, NULL, graph);
}

int hipGraphExecChildGraphNodeSetParams(void *exec, void *node, void *child) {
  return after_update(CALL(hipGraphExecChildGraphNodeSetParams, exec, node, child), exec, node, child);
}

int hipGraphExecKernelNodeSetParams(void *exec, void *node, const struct hip_kernel_node *params) {
  return after_set_kernel(CALL(hipGraphExecKernelNodeSetParams, exec, node, params), exec, node, params);
}

int hipGraphExecNodeSetParams(void *exec, void *node, const struct hip_any_node *params) {
  int status = CALL(hipGraphExecNodeSetParams, exec, node, params);
  if (params && params->type == HIP_KERNEL_NODE) {
    return after_set_kernel(status, exec, node, &params->kernel);
  }
  if (params && params->type == HIP_CHILD_GRAPH_NODE) {
    return after_update(status, exec, node, params->child);
  }
  return status;
}

int hipGraphNodeSetEnabled(void *exec, void *node, uint32_t enabled) {
  int status = CALL(hipGraphNodeSetEnabled, exec, node, enabled);
  if (status == 0) {
    graph_node_enabled(exec, node, enabled);
  }
  return status;
}

int hipGraphExecDestroy(void *exec) {
  graph_destroyed(exec);
  return CALL(hipGraphExecDestroy, exec);
}
