// A job for the real libamdhip64: real_hip CODE_OBJECT. On each device it makes a stream with a CU mask,
// launches in three ways, and prints the KFD node that the mock driver saw the stream's queue on.
// On the first it also replays a graph.
#include "test_hip.h"

#include <dlfcn.h>

int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **function, void *module, const char *name);

static void replay_graph(void *kernel, void *stream) {
  void *graph, *exec, *node, *args[1];
  OK(hipStreamBeginCapture(stream, 0));
  for (int i = 0; i < 3; i++) {
    OK(hipModuleLaunchKernel(kernel, 4, 3, 2, 64, 2, 1, 0, stream, args, NULL));
  }
  OK(hipStreamEndCapture(stream, &graph));
  struct hip_kernel_node params = {.function = kernel, .grid = GRID, .block = BLOCK, .args = args};
  OK(hipGraphAddKernelNode(&node, graph, NULL, 0, &params));
  OK(hipGraphInstantiateWithFlags(&exec, graph, 0));
  OK(hipGetLastError());
  OK(hipGraphLaunch(exec, stream));

  OK(hipGraphExecKernelNodeSetParams(exec, node, &params));
  OK(hipGraphLaunch(exec, stream));
  OK(hipGraphNodeSetEnabled(exec, node, 0));
  OK(hipGraphLaunch(exec, stream));
  OK(hipDeviceSynchronize());
}

int main(int argc, char **argv) {
  int *queue_node = dlsym(RTLD_DEFAULT, "mock_stream_queue_node");
  // The first call is none that the probe wraps.
  setenv("HSA_TEST_MOMENT", "before", 1);
  hipSetDevice(0);
  setenv("HSA_TEST_MOMENT", "after", 1);
  for (int device = 0; !hipSetDevice(device); device++) {
    void *stream, *module, *kernel, *args[1];
    __typeof__(&hipModuleLaunchKernel) looked_up;
    *queue_node = -1;
    OK(hipExtStreamCreateWithCUMask(&stream, 1, (uint32_t[]){0xf0 + device}));
    printf("%d\n", *queue_node);
    OK(hipModuleLoad(&module, argv[1]));
    OK(hipModuleGetFunction(&kernel, module, "empty"));
    OK(hipModuleLaunchKernel(kernel, 4, 3, 2, 64, 2, 1, 0, stream, args, NULL));
    OK(hipExtModuleLaunchKernel(kernel, 256, 6, 2, 64, 2, 1, 0, stream, args, NULL, NULL, NULL, 0));
    OK(hipGetProcAddress("hipModuleLaunchKernel", (void **)&looked_up, 600, 0, NULL));
    OK(looked_up(kernel, 4, 3, 2, 64, 2, 1, 0, stream, args, NULL));
    OK(hipDeviceSynchronize());
    if (device == 0) {
      replay_graph(kernel, stream);
    }
    hipGetLastError();
    int status = hipModuleLaunchKernel(kernel, 1, 1, 1, 1 << 20, 1, 1, 0, stream, args, NULL);
    CHECK(status && hipGetLastError() == status);
  }
  fflush(stdout);
  _exit(0);  // the runtime's shutdown would wait for a GPU that is not there
}
