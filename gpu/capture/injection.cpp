// The library that `lanescope-cli capture` has the driver load into a program, through CUDA_INJECTION64_PATH.
// It records launches with CUPTI's callbacks, which need no performance counters. docs/analyze.md has the
// format.

#include <cupti.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <regex.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <deque>
#include <filesystem>
#include <format>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

namespace {

namespace fs = std::filesystem;

/// For each kernel and launch shape. A training loop repeats a launch with other pointers at every step.
constexpr std::size_t kMaxArgumentSets = 4;

// The library links neither the driver nor CUPTI, so that it uses the copies that the program has loaded.
template <class Function>
Function* find_function(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  void* function = handle ? dlsym(handle, name) : nullptr;
  if (!function) throw std::runtime_error(dlerror());
  return reinterpret_cast<Function*>(function);
}

#define LANESCOPE_DRIVER(name) find_function<decltype(name)>("libcuda.so.1", #name)

struct Driver {
  decltype(&cuFuncGetModule) get_module = LANESCOPE_DRIVER(cuFuncGetModule);
  decltype(&cuFuncGetName) get_name = LANESCOPE_DRIVER(cuFuncGetName);
  decltype(&cuFuncGetParamInfo) get_parameter = LANESCOPE_DRIVER(cuFuncGetParamInfo);
  decltype(&cuKernelGetFunction) get_function = LANESCOPE_DRIVER(cuKernelGetFunction);
};

struct Launch {
  CUfunction function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** arguments;
  void** extra = nullptr;
  std::array<unsigned, 3> cluster{1, 1, 1};
};

template <class Parameters>
Launch read_launch(const Parameters& p) {
  return {p.f,
          {p.gridDimX, p.gridDimY, p.gridDimZ},
          {p.blockDimX, p.blockDimY, p.blockDimZ},
          p.sharedMemBytes,
          p.kernelParams};
}

Launch read_configured_launch(const cuLaunchKernelEx_params& p) {
  const CUlaunchConfig& c = *p.config;
  Launch launch{p.f,
                {c.gridDimX, c.gridDimY, c.gridDimZ},
                {c.blockDimX, c.blockDimY, c.blockDimZ},
                c.sharedMemBytes,
                p.kernelParams,
                p.extra};
  for (const CUlaunchAttribute& attribute : std::span(c.attrs, c.numAttrs)) {
    const auto& size = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) launch.cluster = {size.x, size.y, size.z};
  }
  return launch;
}

class Recorder {
 public:
  Recorder(fs::path directory, const char* pattern) : directory_(std::move(directory)) {
    if (regcomp(&pattern_, pattern, REG_EXTENDED | REG_NOSUB) != 0)
      throw std::runtime_error("LANESCOPE_CAPTURE_KERNEL is not a regular expression");
  }

  void add_cubin(const CUpti_ModuleResourceData& data) {
    const std::scoped_lock lock(mutex_);
    last_cubin_ = &cubins_.emplace_back(std::string(data.pCubin, data.cubinSize));
  }

  /// After a call that loads a module at once, the thread's last cubin is that module's.
  void bind_last_cubin(CUmodule module) {
    const std::scoped_lock lock(mutex_);
    if (last_cubin_) bind(module, *last_cubin_);
  }

  static void forget_last_cubin() { last_cubin_ = nullptr; }

  void record(Launch launch) {
    CUmodule module = nullptr;
    // The runtime passes a CUkernel where the driver's signature has a CUfunction.
    if (driver_.get_module(&module, launch.function) != CUDA_SUCCESS) {
      driver_.get_function(&launch.function, reinterpret_cast<CUkernel>(launch.function));
      driver_.get_module(&module, launch.function);
    }
    const char* name = nullptr;
    if (driver_.get_name(&name, launch.function) != CUDA_SUCCESS)
      throw std::runtime_error("a kernel has no name");

    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = kernels_.try_emplace(name);
    Kernel& kernel = entry->second;
    if (is_new) kernel.is_selected = matches(name);
    if (!kernel.is_selected) return;
    const std::int64_t occurrence = kernel.launch_count++;
    auto& recorded = kernel.arguments[{launch.function, launch.grid, launch.block, launch.shared_bytes}];
    if (recorded.size() == kMaxArgumentSets) return;
    const auto [arguments, is_distinct] = recorded.insert(read_arguments(launch));
    if (!is_distinct) return;
    std::string digits;
    for (const unsigned char byte : *arguments) digits += std::format("{:02x}", byte);
    append_line({{"lanescope_capture", 1},
                 {"kernel", name},
                 {"occurrence", occurrence},
                 {"cubins", write_cubins(module, name)},
                 {"grid", launch.grid},
                 {"block", launch.block},
                 {"cluster", launch.cluster},
                 {"shared_bytes", launch.shared_bytes},
                 {"arguments", digits}});
  }

 private:
  struct Cubin {
    std::string bytes;
    bool is_bound = false;
  };

  struct Kernel {
    bool is_selected = false;
    std::int64_t launch_count = 0;
    std::map<std::tuple<CUfunction, std::array<unsigned, 3>, std::array<unsigned, 3>, unsigned>,
             std::set<std::string>>
        arguments;
  };

  void bind(CUmodule module, Cubin& cubin) {
    cubin.is_bound = true;
    cubin_by_module_[module] = &cubin;
  }

  bool matches(const char* name) const {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
    return regexec(&pattern_, name, 0, nullptr, 0) == 0 ||
           (demangled && regexec(&pattern_, demangled.get(), 0, nullptr, 0) == 0);
  }

  /// As they lie in the kernel's constant bank.
  std::string read_arguments(const Launch& launch) const {
    std::string bytes;
    std::size_t offset = 0;
    std::size_t size = 0;
    for (std::size_t index = 0;
         launch.arguments && driver_.get_parameter(launch.function, index, &offset, &size) == CUDA_SUCCESS;
         ++index) {
      bytes.resize(offset);
      bytes.append(static_cast<const char*>(launch.arguments[index]), size);
    }
    const char* buffer = nullptr;
    for (void** item = launch.extra; item && *item != CU_LAUNCH_PARAM_END; item += 2) {
      if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(item[1]);
      if (*item == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const std::size_t*>(item[1]);
    }
    return buffer ? std::string(buffer, size) : bytes;
  }

  /// Writes each cubin that may be the module's, and returns their file names. CUPTI does not say which
  /// module a lazily loaded cubin becomes, so that is one which defines the kernel and belongs to no other
  /// module.
  std::set<std::string> write_cubins(CUmodule module, const char* name) {
    const std::string section = std::format(".text.{}{}", name, '\0');
    std::vector<Cubin*> candidates;
    const auto bound = cubin_by_module_.find(module);
    if (bound != cubin_by_module_.end() && bound->second->bytes.contains(section)) {
      candidates = {bound->second};
    } else {
      for (Cubin& cubin : cubins_) {
        if (!cubin.is_bound && cubin.bytes.contains(section)) candidates.push_back(&cubin);
      }
      if (candidates.size() == 1) bind(module, *candidates[0]);
    }
    std::set<std::string> names;
    for (const Cubin* cubin : candidates) {
      const std::string file_name = std::format("{:016x}.cubin", std::hash<std::string>()(cubin->bytes));
      names.insert(file_name);
      if (fs::exists(directory_ / file_name)) continue;
      // Another process of the program may write the same cubin.
      const fs::path temporary = directory_ / std::format("{}.{}", file_name, getpid());
      std::ofstream file(temporary, std::ios::binary);
      file.exceptions(std::ios::badbit | std::ios::failbit);
      file << cubin->bytes << std::flush;
      fs::rename(temporary, directory_ / file_name);
    }
    return names;
  }

  /// One write with O_APPEND, so that the lines of several processes do not interleave.
  void append_line(const nlohmann::ordered_json& launch) const {
    const std::string line = launch.dump() + "\n";
    const int file =
        open((directory_ / "launches.jsonl").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    const bool is_written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
    const int error = errno;
    close(file);
    if (!is_written) throw std::system_error(error, std::generic_category(), "cannot write launches.jsonl");
  }

  Driver driver_;
  fs::path directory_;
  regex_t pattern_{};
  std::mutex mutex_;
  std::deque<Cubin> cubins_;
  std::map<CUmodule, Cubin*> cubin_by_module_;
  std::map<std::string, Kernel> kernels_;
  static inline thread_local Cubin* last_cubin_ = nullptr;
};

constexpr CUpti_CallbackId kModuleLoads[] = {
    CUPTI_DRIVER_TRACE_CBID_cuModuleLoad, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
    CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary};
constexpr CUpti_CallbackId kLaunches[] = {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
                                          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
                                          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
                                          CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
                                          CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};

void handle_driver_call(Recorder& recorder, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_ENTER) return Recorder::forget_last_cubin();
  if (*static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) return;
  // Each _ptsz variant has the parameters of the plain one, and every module load starts with its result.
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: {
      const auto& parameters = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
      Launch launch = read_launch(parameters);
      launch.extra = parameters.extra;
      return recorder.record(launch);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      return recorder.record(
          read_configured_launch(*static_cast<const cuLaunchKernelEx_params*>(call.functionParams)));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return recorder.record(
          read_launch(*static_cast<const cuLaunchCooperativeKernel_params*>(call.functionParams)));
    default: return recorder.bind_last_cubin(**static_cast<CUmodule* const*>(call.functionParams));
  }
}

void print_error(const std::exception& error) {
  std::fprintf(stderr, "lanescope capture: %s\n", error.what());
}

void CUPTIAPI handle_callback(void* recorder, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) try {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
    return handle_driver_call(*static_cast<Recorder*>(recorder), id,
                              *static_cast<const CUpti_CallbackData*>(data));
  static_cast<Recorder*>(recorder)->add_cubin(*static_cast<const CUpti_ModuleResourceData*>(
      static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor));
} catch (const std::exception& error) {
  print_error(error);
}

const char* get_variable(const char* name) {
  const char* value = std::getenv(name);
  if (!value) throw std::runtime_error(std::format("{} is not set; use `lanescope-cli capture`", name));
  return value;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjection() try {
  const std::string soname = std::format("libcupti.so.{}", CUDA_VERSION / 1000);
  const char* cupti =
      dlopen(soname.c_str(), RTLD_NOW) ? soname.c_str() : get_variable("LANESCOPE_CAPTURE_CUPTI");
  // Never destroyed: the driver may call back while the process exits.
  auto* recorder =
      new Recorder(get_variable("LANESCOPE_CAPTURE_DIRECTORY"), get_variable("LANESCOPE_CAPTURE_KERNEL"));
  CUpti_SubscriberHandle subscriber = nullptr;
  const CUptiResult status = find_function<decltype(cuptiSubscribe)>(cupti, "cuptiSubscribe")(
      &subscriber, handle_callback, recorder);
  if (status != CUPTI_SUCCESS) {
    throw std::runtime_error(std::format("cuptiSubscribe failed with error {}; is a profiler attached?",
                                         static_cast<int>(status)));
  }
  const auto enable = find_function<decltype(cuptiEnableCallback)>(cupti, "cuptiEnableCallback");
  enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  for (const CUpti_CallbackId id : kModuleLoads) enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  for (const CUpti_CallbackId id : kLaunches) enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  return 1;
} catch (const std::exception& error) {
  print_error(error);
  return 1;
}
