#include "toolkit/discover/driver.hpp"

#include <array>
#include <utility>

#include "base/text.hpp"

namespace cupric::detail::toolkit {
namespace {

constexpr std::string_view restart_and_debug =
    "restart the process, with CUPRIC_DEVICE=cpu to debug the kernel";
constexpr std::string_view match_the_card =
    "install a toolkit that knows this card with `cupric toolkit install`";
constexpr std::string_view check_the_hardware =
    "restart the process, and look for faults with `nvidia-smi -q`";
constexpr std::string_view check_mps = "read its log, and restart the process";
constexpr std::string_view keep_out_of_capture = "move other code's waits and calls out of the capture";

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
    {101, "INVALID_DEVICE", "no card has that number", "choose one that `cupric devices` lists"},
    {102, "DEVICE_NOT_LICENSED", "this virtual GPU has no licence", "ask the administrator"},
    {200, "INVALID_IMAGE", "the driver rejected compiled code",
     "run `cupric cache clear`, then `cupric doctor`"},
    {201, "INVALID_CONTEXT", "this thread has no live CUDA context",
     "check that no other library resets the device"},
    {209, "NO_BINARY_FOR_GPU", "the code was compiled for another card", match_the_card},
    {214, "ECC_UNCORRECTABLE", "the GPU's memory has an error that it could not correct", check_the_hardware},
    {217, "PEER_ACCESS_UNSUPPORTED", "these two GPUs have no direct link", "copy between them with to()"},
    {218, "INVALID_PTX", "the driver could not compile PTX", match_the_card},
    {220, "NVLINK_UNCORRECTABLE", "a link between GPUs has an error that it could not correct",
     check_the_hardware},
    {221, "JIT_COMPILER_NOT_FOUND", "the driver's PTX compiler is missing", match_the_card},
    {222, "UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver",
     "update the driver, or pin an older toolkit with `cupric toolkit use`"},
    {223, "JIT_COMPILATION_DISABLED", "the driver may not compile PTX",
     "unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"},
    {226, "CONTAINED", "a kernel misused another GPU's memory, or the hardware failed", restart_and_debug},
    {304, "OPERATING_SYSTEM", "a system call failed, often in a sandbox",
     "check that this user can read and write /dev/nvidia*"},
    {400, "INVALID_HANDLE", "a stream, event or module is destroyed or belongs to another context",
     "keep it alive while cupric uses it, on its own device"},
    {700, "ILLEGAL_ADDRESS", "a kernel used memory that is not its own", restart_and_debug},
    {701, "LAUNCH_OUT_OF_RESOURCES", "a block needs more registers than the GPU has",
     "launch fewer threads a block"},
    {702, "LAUNCH_TIMEOUT", "a kernel outran the display's watchdog",
     "restart the process, and split the work or use a GPU without a display"},
    {709, "CONTEXT_IS_DESTROYED", "the CUDA context was destroyed",
     "check that no other library resets the device"},
    {710, "ASSERT", "an assertion failed in a kernel", restart_and_debug},
    {711, "TOO_MANY_PEERS", "the GPU can reach no more peers", "enable access between fewer of them"},
    {714, "HARDWARE_STACK_ERROR", "a kernel overran or damaged its stack", restart_and_debug},
    {715, "ILLEGAL_INSTRUCTION", "a kernel ran an illegal instruction", restart_and_debug},
    {716, "MISALIGNED_ADDRESS", "a kernel used a misaligned address", restart_and_debug},
    {717, "INVALID_ADDRESS_SPACE", "a kernel used an address in the wrong kind of memory", restart_and_debug},
    {718, "INVALID_PC", "a kernel jumped outside its code", restart_and_debug},
    {719, "LAUNCH_FAILED", "a kernel crashed", restart_and_debug},
    {720, "COOPERATIVE_LAUNCH_TOO_LARGE", "a cooperative launch has more blocks than run at once",
     "ask cupric::resident_blocks"},
    {721, "TENSOR_MEMORY_LEAK", "a kernel ended without freeing its tensor memory", restart_and_debug},
    {800, "NOT_PERMITTED", "the driver does not allow this call here",
     "make no CUDA call from a stream's callback"},
    {801, "NOT_SUPPORTED", "this card, driver or mode of sharing lacks the feature",
     "update the driver, or run without MPS or on a newer card"},
    {802, "SYSTEM_NOT_READY", "an NVSwitch machine is waiting for its Fabric Manager",
     "start nvidia-fabricmanager, in the driver's version"},
    {driver_mismatch, "SYSTEM_DRIVER_MISMATCH", "the driver's library and kernel module differ",
     "reboot if the driver was just upgraded, or remove an old cuda-compat package"},
    {compat_refused, "COMPAT_NOT_SUPPORTED_ON_DEVICE",
     "this card cannot use a driver library that is newer than the kernel module",
     "reboot if the driver was just upgraded, or remove the cuda-compat package"},
    {805, "MPS_CONNECTION_FAILED", "the MPS daemon cannot be reached",
     "start it, or unset the CUDA_MPS_ variables"},
    {806, "MPS_RPC_FAILURE", "the MPS server did not answer", check_mps},
    {807, "MPS_SERVER_NOT_READY", "the MPS server is recovering from a failure", check_mps},
    {808, "MPS_MAX_CLIENTS_REACHED", "the MPS server has no room for another client",
     "run fewer processes on this GPU"},
    {809, "MPS_MAX_CONNECTIONS_REACHED", "the MPS server has no room for more connections",
     "run fewer processes on this GPU, or lower CUDA_DEVICE_MAX_CONNECTIONS"},
    {810, "MPS_CLIENT_TERMINATED", "the MPS server ended this client", check_mps},
    {900, "STREAM_CAPTURE_UNSUPPORTED", "the call is not allowed while a stream is being captured",
     keep_out_of_capture},
    {901, "STREAM_CAPTURE_INVALIDATED", "an earlier error ended the capture", keep_out_of_capture},
    {904, "STREAM_CAPTURE_UNJOINED", "a stream that joined the capture was not joined back",
     keep_out_of_capture},
    {905, "STREAM_CAPTURE_ISOLATION", "captured work would wait for work outside the capture",
     keep_out_of_capture},
    {906, "STREAM_CAPTURE_IMPLICIT", "the default stream would wait for a stream that is being captured",
     keep_out_of_capture},
    {911, "EXTERNAL_DEVICE", "a device outside CUDA reported an error", "restart the process"},
    {912, "INVALID_CLUSTER_SIZE", "the cluster size does not suit the kernel or the card",
     "launch with a smaller one that divides the grid"},
    {999, "UNKNOWN", "often the machine was suspended, or /dev/nvidia-uvm is missing",
     "reload the nvidia_uvm module or run `nvidia-modprobe -c 0 -u`, and failing that read dmesg and reboot"},
});

/// The rest of CUresult, whose names say all that we could.
// clang-format off
constexpr std::array other_statuses = std::to_array<std::pair<int, std::string_view>>({
    {1, "INVALID_VALUE"}, {2, "OUT_OF_MEMORY"}, {5, "PROFILER_DISABLED"}, {6, "PROFILER_NOT_INITIALIZED"},
    {7, "PROFILER_ALREADY_STARTED"}, {8, "PROFILER_ALREADY_STOPPED"}, {202, "CONTEXT_ALREADY_CURRENT"},
    {205, "MAP_FAILED"}, {206, "UNMAP_FAILED"}, {207, "ARRAY_IS_MAPPED"}, {208, "ALREADY_MAPPED"},
    {210, "ALREADY_ACQUIRED"}, {211, "NOT_MAPPED"}, {212, "NOT_MAPPED_AS_ARRAY"},
    {213, "NOT_MAPPED_AS_POINTER"}, {215, "UNSUPPORTED_LIMIT"}, {216, "CONTEXT_ALREADY_IN_USE"},
    {219, "INVALID_GRAPHICS_CONTEXT"}, {224, "UNSUPPORTED_EXEC_AFFINITY"},
    {225, "UNSUPPORTED_DEVSIDE_SYNC"}, {300, "INVALID_SOURCE"}, {301, "FILE_NOT_FOUND"},
    {302, "SHARED_OBJECT_SYMBOL_NOT_FOUND"}, {303, "SHARED_OBJECT_INIT_FAILED"}, {401, "ILLEGAL_STATE"},
    {402, "LOSSY_QUERY"}, {500, "NOT_FOUND"}, {600, "NOT_READY"}, {703, "LAUNCH_INCOMPATIBLE_TEXTURING"},
    {704, "PEER_ACCESS_ALREADY_ENABLED"}, {705, "PEER_ACCESS_NOT_ENABLED"}, {708, "PRIMARY_CONTEXT_ACTIVE"},
    {712, "HOST_MEMORY_ALREADY_REGISTERED"}, {713, "HOST_MEMORY_NOT_REGISTERED"},
    {811, "CDP_NOT_SUPPORTED"}, {812, "CDP_VERSION_MISMATCH"}, {902, "STREAM_CAPTURE_MERGE"},
    {903, "STREAM_CAPTURE_UNMATCHED"}, {907, "CAPTURED_EVENT"}, {908, "STREAM_CAPTURE_WRONG_THREAD"},
    {909, "TIMEOUT"}, {910, "GRAPH_EXEC_UPDATE_FAILURE"}, {913, "FUNCTION_NOT_LOADED"},
    {914, "INVALID_RESOURCE_TYPE"}, {915, "INVALID_RESOURCE_CONFIGURATION"}, {916, "KEY_ROTATION"}});
// clang-format on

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
  for (const auto& [other, name] : other_statuses) {
    if (other == code) return concat("CUDA_ERROR_", name, " (", code, ')');
  }
  const char* name = nullptr;
  if (auto* get_name = library.function<int(int, const char**)>("cuGetErrorName")) get_name(code, &name);
  return concat(name ? name : "CUDA error", " (", code, ')');
}

}  // namespace cupric::detail::toolkit
