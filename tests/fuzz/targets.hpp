#pragma once

#include <sstream>

#include "core/checkpoint/model_config.hpp"
#include "core/checkpoint/verification.hpp"
#include "core/checkpoint/weight_matcher.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/io/zip_archive.hpp"
#include "core/routing/placement.hpp"
#include "core/sass/capture.hpp"
#include "core/study/analyze/kernel_report.hpp"
#include "core/study/workspace_file.hpp"
#include "tests/support/sass_text.hpp"

// Each parser, with what is then done with its result. Any input may give an Error, and nothing worse.

namespace lanescope::testing {

inline Bytes bytes_in(std::string_view input) { return {std::as_bytes(std::span(input)), nullptr}; }

inline void read_both_ends(const std::vector<Tensor>& tensors) {
  for (const Tensor& tensor : std::span(tensors).first(std::min<std::size_t>(tensors.size(), 16))) {
    if (!tensor.error_message.empty()) continue;
    std::vector<float> values(std::min<std::int64_t>(tensor.size(), 64));
    read_floats(tensor, 0, values);
    read_floats(tensor, tensor.size() - std::ssize(values), values);
  }
}

inline void fuzz_expression(std::string_view input) {
  static const auto backend = make_cpu_backend();
  const AnalysisResult analysis = study_layout({.text = std::string(input), .shape = "64x32"}, *backend);
  if (analysis.error) return;
  const Frame frame{300, 240};
  analysis.figure->draw(frame, *backend);
  if (analysis.figure->inspect) analysis.figure->inspect({});
}

/// The text in one language, whatever it looks like, with each of its results and a module's accesses.
inline void fuzz_source(std::string_view input, const char* language) {
  static const auto backend = make_cpu_backend();
  study_banks({.text = std::string(input),
               .language = language,
               .definitions = {"n=8", "T=float"},
               .shape = "32x16",
               .accesses = {"ld.b32=row"},
               .module_accesses = true},
              *backend);
}

inline void fuzz_python(std::string_view input) { fuzz_source(input, "python"); }
inline void fuzz_cpp(std::string_view input) { fuzz_source(input, "cpp"); }
inline void fuzz_mlir(std::string_view input) { fuzz_source(input, "mlir"); }

inline void fuzz_npy(std::string_view input) {
  if (is_npy(input)) read_both_ends(read_file(bytes_in(input), "t", {}));
}

inline void fuzz_safetensors(std::string_view input) {
  // The header's length is worked out, or few inputs would get past it.
  const std::uint64_t length = input.size();
  const std::string file =
      std::string(reinterpret_cast<const char*>(&length), 8).append(input).append(256, '@');
  if (is_safetensors(file)) read_both_ends(read_file(bytes_in(file), "t", {}));
}

inline void fuzz_pickle(std::string_view input) {
  static const std::vector<char> storage(4096, '@');
  std::vector<ZipEntry> entries{{"a/data.pkl", make_blob(bytes_in(input))}};
  for (const char* name : {"a/data/0", "a/data/1", "a/data/2"})
    entries.push_back({name, make_blob(bytes_in({storage.data(), storage.size()}))});
  read_both_ends(read_torch(entries, "t").value());
}

inline void fuzz_text(std::string_view input) { read_both_ends({read_text(input, "t")}); }

inline void fuzz_gguf(std::string_view input) {
  const std::string file = std::string("GGUF\3\0\0\0", 8).append(input);
  read_both_ends(read_gguf(bytes_in(file)));
}

/// A dump as JSON or as a table, with options from its first byte.
inline void fuzz_routing(std::string_view input) {
  static const auto backend = make_cpu_backend();
  if (input.empty()) return;
  const unsigned flags = static_cast<unsigned char>(input[0]);
  RoutingOptions options{.kind = kRoutingKinds[flags % 8 % 6].value,
                         .top_k = static_cast<int>(flags >> 3 & 3),
                         .is_layer_major = (flags & 32) != 0,
                         .layer_count = flags >> 6};
  const RoutingDump dump = read_routing_dump(read_file(bytes_in(input.substr(1)), "t", {}), "", options);
  options.kind = dump.kind;
  const Routing routing = read_routing(dump.tensor, options, *backend);
  if (dump.kind == RoutingKind::ids && routing.layers > 1 && routing.layers < 16)
    count_ids_by_layer(dump.tensor, routing.bits.value().columns, {0, dump.tensor.shape[0]});
  if (!routing.counts.empty() && routing.counts.size() < 256) rebalance_experts({routing.counts}, {2, 2});
}

/// A line of config.json, then a line for each tensor: its name, its type, its shape, and after a tab the
/// text that fills it, which is also the metadata of the line's name.
inline void fuzz_checkpoint(std::string_view input) {
  std::istringstream lines{std::string(input)};
  std::string line;
  std::getline(lines, line);
  const ModelConfig config = make_model_config(Settings::parse(line, "the config"));
  const auto metadata = std::make_shared<Metadata>();
  std::array<std::vector<Tensor>, 2> files;
  for (std::size_t file = 0; std::getline(lines, line) && files[file].size() < 32;) {
    if (line.empty()) {
      file = 1;
      continue;
    }
    std::string name;
    std::string type;
    std::string shape_field;
    std::istringstream(line.substr(0, line.find('\t'))) >> name >> type >> shape_field;
    const std::string text = line.substr(line.find('\t') + 1);
    (*metadata)[name] = text;
    if (type.empty() || text.empty()) continue;
    const std::vector<std::int64_t> shape = parse_shape(shape_field);
    if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent > 1024; }) || shape.size() > 5 ||
        element_count(shape) > 1 << 14)
      return;
    std::vector<char> bytes(stored_bytes(parse_dtype(type), element_count(shape)));
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = text[i % text.size()];
    files[file].emplace_back(make_tensor(name, parse_dtype(type), shape, std::move(bytes))).metadata =
        metadata;
  }
  Checkpoint stored = decode_checkpoint(files[0], config);
  Checkpoint original = decode_checkpoint(files[1], {});
  split_experts(stored);
  split_experts(original);
  const WeightMatcher matcher(stored, std::move(original));
  verify_weights(stored, &matcher);
}

inline void fuzz_workspace(std::string_view input) {
  const std::string text = serialize_workspace(parse_workspace(input, "/no/such"), "/no/such");
  try {
    if (serialize_workspace(parse_workspace(text, "/no/such"), "/no/such") != text) fail("it changes");
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("a saved workspace does not open again: {}", error.what()));
  }
}

/// Machine code, through its analysis and its report.
inline void fuzz_sass(std::string_view input) {
  sass::KernelAnalysis kernel =
      analyze_sass(input, {.block = sass::Dimensions{40, 1, 1}, .arguments = {"ptr", "i64:3"}}, 2000);
  const KernelReport report("k", 90, std::move(kernel), "/nonexistent");
  AnalysisResult analysis;
  describe_kernel(report, analysis);
}

inline void fuzz_listing(std::string_view input) { sass::parse_listing(input, "k"); }

inline void fuzz_cubin(std::string_view input) {
  const sass::Cubin cubin(bytes_in(input));
  for (const sass::Cubin::Kernel& kernel : cubin.kernels()) {
    sass::get_short_name(kernel.name);
    sass::make_launch({{{1, 1, 1}}}, cubin.read_kernel_info(kernel.name), cubin.architecture());
  }
}

/// A line of a capture, and then arguments.
inline void fuzz_capture(std::string_view input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  for (sass::CapturedLaunch& launch : sass::parse_capture(line)) {
    for (const std::string_view argument : split_text(input.substr(line.size()), "\n")) {
      if (!to_lower(argument).contains("ptr:")) launch.request.arguments.emplace_back(argument);
    }
    make_test_launch(launch.request);
  }
}

inline constexpr Named<void (*)(std::string_view)> kFuzzTargets[] = {{"expression", fuzz_expression},
                                                                     {"npy", fuzz_npy},
                                                                     {"safetensors", fuzz_safetensors},
                                                                     {"pickle", fuzz_pickle},
                                                                     {"text", fuzz_text},
                                                                     {"workspace", fuzz_workspace},
                                                                     {"python", fuzz_python},
                                                                     {"cpp", fuzz_cpp},
                                                                     {"mlir", fuzz_mlir},
                                                                     {"gguf", fuzz_gguf},
                                                                     {"routing", fuzz_routing},
                                                                     {"checkpoint", fuzz_checkpoint},
                                                                     {"sass", fuzz_sass},
                                                                     {"listing", fuzz_listing},
                                                                     {"cubin", fuzz_cubin},
                                                                     {"capture", fuzz_capture}};

inline void try_input(std::string_view target, std::string_view input) {
  const auto parse = find_by_name(kFuzzTargets, target, "target").value;
  try {
    parse(input);
  } catch (const Error&) {
    // A refusal is a right answer.
  }
}

}  // namespace lanescope::testing
