// Asks HIP which kernels a graph holds. A captured graph and one that was built node by node look the same here.
// These follow a call that succeeded and ask nothing that can fail, so the job's last error stays as it was.
#pragma once
#include "libraries/functions.h"
#include "state/graphs.h"

// The caller frees the list.
struct nodes hip_graph_nodes(void *graph);

// hip_graph_node describes one kernel. It fails if HIP does not tell the device, or memory has run out.
bool hip_graph_node(const struct hip_kernel_node *params, struct node *node);
