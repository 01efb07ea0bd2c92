// The graphs of standin_hip.c. An executable graph is a deep copy, whose nodes remember their originals.
#pragma once
#include "standin_state.h"

enum { EMPTY_NODE = 5, UPDATE_FAILURE = 910 };

struct node {
  int type;
  struct hip_kernel_node params;
  struct graph *child;
  struct node *original;
  bool disabled;
};

struct graph {
  struct node *nodes[64];
  size_t count;
};

static struct node *add_node(struct graph *graph, struct node node) {
  CHECK(graph->count < 64);
  return graph->nodes[graph->count++] = memcpy(malloc(sizeof node), &node, sizeof node);
}

static struct graph *copy_graph(struct graph *graph) {
  struct graph *copy = calloc(1, sizeof *copy);
  for (size_t i = 0; i < graph->count; i++) {
    struct node *node = add_node(copy, *graph->nodes[i]);
    node->original = graph->nodes[i];
    node->child = node->child ? copy_graph(node->child) : NULL;
  }
  return copy;
}

static struct node *copy_of(struct graph *exec, void *original) {
  for (size_t i = 0; i < exec->count; i++) {
    if (exec->nodes[i]->original == original) {
      return exec->nodes[i];
    }
  }
  return NULL;
}

// replay returns how long the graph takes.
static int64_t replay(struct graph *graph) {
  int64_t ns = 0;
  for (size_t i = 0; i < graph->count; i++) {
    struct node *node = graph->nodes[i];
    if (node->child) {
      ns += replay(node->child);
    } else if (node->type == HIP_KERNEL_NODE && !node->disabled) {
      struct kernel *k = node->params.function;
      k->runs++;
      ns += k->ns;
    }
  }
  return ns;
}

int hipGraphCreate(void **graph, uint32_t flags) {
  *graph = calloc(1, sizeof(struct graph));
  return 0;
}

// The nodes are spoiled, as the probe must not read them any more.
int hipGraphDestroy(void *handle) {
  struct graph *graph = handle;
  for (size_t i = 0; i < graph->count; i++) {
    memset(graph->nodes[i], 0xff, sizeof(struct node));
  }
  graph->count = 0;
  return 0;
}

int hipGraphAddKernelNode(void **node, void *graph, void **after, size_t n, const struct hip_kernel_node *params) {
  *node = add_node(graph, (struct node){.type = HIP_KERNEL_NODE, .params = *params});
  return 0;
}

int hipGraphAddChildGraphNode(void **node, void *graph, void **after, size_t n, void *child) {
  *node = add_node(graph, (struct node){.type = HIP_CHILD_GRAPH_NODE, .child = copy_graph(child)});
  return 0;
}

int hipGraphAddEmptyNode(void **node, void *graph, void **after, size_t n) {
  *node = add_node(graph, (struct node){.type = EMPTY_NODE});
  return 0;
}

int hipGraphGetNodes(void *handle, void **nodes, size_t *count) {
  struct graph *graph = handle;
  if (nodes) {
    CHECK(*count >= graph->count);
    memcpy(nodes, graph->nodes, graph->count * sizeof *nodes);
  }
  *count = graph->count;
  return 0;
}

int hipGraphNodeGetType(void *node, int *type) {
  *type = ((struct node *)node)->type;
  return 0;
}

int hipGraphKernelNodeGetParams(void *handle, struct hip_kernel_node *params) {
  struct node *node = handle;
  CHECK(node->type == HIP_KERNEL_NODE);
  *params = node->params;
  return 0;
}

int hipGraphChildGraphNodeGetGraph(void *handle, void **child) {
  struct node *node = handle;
  CHECK(node->type == HIP_CHILD_GRAPH_NODE);
  *child = node->child;
  return 0;
}

int hipGraphInstantiateWithFlags(void **exec, void *graph, uint64_t flags) {
  ENTER;
  REFUSE(!exec || !graph, INVALID_VALUE);
  *exec = copy_graph(graph);
  return leave(0);
}

int hipGraphInstantiate(void **exec, void *graph, void **failed_node, char *log, size_t room) {
  return hipGraphInstantiateWithFlags(exec, graph, 0);
}

int hipGraphInstantiateWithParams(void **exec, void *graph, void *params) {
  *exec = copy_graph(graph);
  return 0;
}

int hipGraphExecDestroy(void *exec) {
  free(exec);
  return 0;
}

// As in HIP, the nodes before the one that is refused stay updated.
static int update_graph(struct graph *exec, struct graph *graph) {
  for (size_t i = 0; i < exec->count; i++) {
    struct node *node = exec->nodes[i];
    if (i >= graph->count || node->type != graph->nodes[i]->type) {
      return UPDATE_FAILURE;
    }
    node->params = graph->nodes[i]->params;
    if (node->child && update_graph(node->child, graph->nodes[i]->child)) {
      return UPDATE_FAILURE;
    }
  }
  return 0;
}

int hipGraphExecUpdate(void *exec, void *graph, void **failed_node, int *result) {
  ENTER;
  return leave(update_graph(exec, graph));
}

static int set_kernel(void *exec, void *original, const struct hip_kernel_node *params) {
  ENTER;
  struct node *node = copy_of(exec, original);
  REFUSE(!node || !params || node->type != HIP_KERNEL_NODE, INVALID_VALUE);
  node->params = *params;
  return leave(0);
}

int hipGraphExecKernelNodeSetParams(void *exec, void *node, const struct hip_kernel_node *params) {
  return set_kernel(exec, node, params);
}

int hipGraphExecChildGraphNodeSetParams(void *exec, void *node, void *child) {
  return update_graph(copy_of(exec, node)->child, child);
}

int hipGraphExecNodeSetParams(void *exec, void *node, const struct hip_any_node *params) {
  if (params->type == HIP_KERNEL_NODE) {
    return set_kernel(exec, node, &params->kernel);
  }
  return update_graph(copy_of(exec, node)->child, params->child);
}

int hipGraphNodeSetEnabled(void *exec, void *node, uint32_t enabled) {
  copy_of(exec, node)->disabled = !enabled;
  return 0;
}
