// The wrappers of HIP's launch calls. Each describes its launch and passes its arguments on untouched.
#pragma once
#include "libraries/real.h"

WRAPPER(hipLaunchKernel);
WRAPPER(hipLaunchKernel_spt);
WRAPPER(hipExtLaunchKernel);
WRAPPER(hipLaunchCooperativeKernel);
WRAPPER(hipLaunchCooperativeKernel_spt);
WRAPPER(hipModuleLaunchKernel);
WRAPPER(hipModuleLaunchCooperativeKernel);
WRAPPER(hipExtModuleLaunchKernel);
WRAPPER(EXT_MODULE_LAUNCH_CXX);
WRAPPER(hipHccModuleLaunchKernel);
WRAPPER(HCC_MODULE_LAUNCH_CXX);
WRAPPER(hipLaunchKernelExC);
WRAPPER(hipDrvLaunchKernelEx);
WRAPPER(hipGraphLaunch);
WRAPPER(hipGraphLaunch_spt);
WRAPPER(hipConfigureCall);
WRAPPER(hipLaunchByPtr);
WRAPPER(hipLaunchCooperativeKernelMultiDevice);
WRAPPER(hipExtLaunchMultiKernelMultiDevice);
WRAPPER(hipModuleLaunchCooperativeKernelMultiDevice);
