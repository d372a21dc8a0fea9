#include "toolkit/driver_status.hpp"

#include <array>

#include "base/text.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr std::string_view restart_and_debug =
    "restart the process, with CUPRIC_DEVICE=cpu to debug the kernel";
constexpr std::string_view match_the_card =
    "install a toolkit that knows this card with `cupric toolkit install`";

constexpr std::array known_statuses = std::to_array<known_status>({

    {3, "NOT_INITIALIZED", "CUDA does not work in a child that was forked after its parent had started CUDA",
     "fork before the first use of the GPU, or spawn a new program"},
    {4, "DEINITIALIZED", "the driver has shut down as the process exits",
     "finish GPU work before main returns"},
    {stub_library, "STUB_LIBRARY", "a toolkit's link-time stub was loaded in place of the driver",
     "take its stubs folder off LD_LIBRARY_PATH"},
    {36, "CALL_REQUIRES_NEWER_DRIVER", "the driver is older than this call", "update the driver"},
    {46, "DEVICE_UNAVAILABLE", "the GPU is held by another process or closed to computing",
     "use another GPU, or change its mode with `nvidia-smi --compute-mode`"},
    {no_device, "NO_DEVICE", "the driver sees no card",
     "check with nvidia-smi that the kernel module is loaded, that this driver still supports the card, and "
     "that "
     "the job or container was given a GPU"},
    {102, "DEVICE_NOT_LICENSED", "this virtual GPU has no licence", "ask the administrator"},
    {200, "INVALID_IMAGE", "the driver rejected compiled code",
     "run `cupric cache clear`, then `cupric doctor`"},
    {201, "INVALID_CONTEXT", "this thread has no live CUDA context",
     "check that no other library resets the device"},
    {209, "NO_BINARY_FOR_GPU", "the code was compiled for another card", match_the_card},
    {218, "INVALID_PTX", "the driver could not compile PTX", match_the_card},
    {221, "JIT_COMPILER_NOT_FOUND", "the driver's PTX compiler is missing", match_the_card},
    {222, "UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver",
     "update the driver, or pin an older toolkit with `cupric toolkit use`"},
    {223, "JIT_COMPILATION_DISABLED", "the driver may not compile PTX",
     "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"},
    {304, "OPERATING_SYSTEM", "a system call failed, often in a sandbox",
     "check that this user can read and write /dev/nvidia*"},
    {700, "ILLEGAL_ADDRESS", "a kernel used memory that is not its own", restart_and_debug},
    {701, "LAUNCH_OUT_OF_RESOURCES", "a block needs more registers than the GPU has",
     "launch fewer threads a block"},
    {702, "LAUNCH_TIMEOUT", "a kernel outran the display's watchdog",
     "restart the process, and split the work or use a GPU without a display"},
    {709, "CONTEXT_IS_DESTROYED", "the CUDA context was destroyed",
     "check that no other library resets the device"},
    {710, "ASSERT", "an assertion failed in a kernel", restart_and_debug},
    {716, "MISALIGNED_ADDRESS", "a kernel used a misaligned address", restart_and_debug},
    {719, "LAUNCH_FAILED", "a kernel crashed", restart_and_debug},
    {802, "SYSTEM_NOT_READY", "an NVSwitch machine is waiting for its Fabric Manager",
     "start nvidia-fabricmanager, in the driver's version"},
    {driver_mismatch, "SYSTEM_DRIVER_MISMATCH", "the driver's library and kernel module differ",
     "reboot if the driver was just upgraded, or remove an old cuda-compat package"},
    {compat_refused, "COMPAT_NOT_SUPPORTED_ON_DEVICE",
     "this card cannot use a driver library that is newer than the kernel module",
     "reboot if the driver was just upgraded, or remove the cuda-compat package"},
    {805, "MPS_CONNECTION_FAILED", "the MPS daemon cannot be reached",
     "start it, or unset the CUDA_MPS_ variables"},
    {999, "UNKNOWN", "often the machine was suspended, or /dev/nvidia-uvm is missing",
     "reload the nvidia_uvm module or run `nvidia-modprobe -c 0 -u`, and failing that read dmesg and reboot"},
});

}  // namespace

const known_status* find_status(int code) {
  for (const known_status& row : known_statuses) {
    if (row.code == code) return &row;
  }
  return nullptr;
}

std::string status_name(int code, const os::shared_library& library) {
  if (const known_status* known = find_status(code))
    return concat("CUDA_ERROR_", known->name, " (", code, ')');
  const char* name = nullptr;
  if (auto* get_name = library.function<int(int, const char**)>("cuGetErrorName")) get_name(code, &name);
  return concat(name ? name : "CUDA error", " (", code, ')');
}

}  // namespace cupric::detail::toolkit
