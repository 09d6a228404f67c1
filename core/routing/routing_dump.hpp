#pragma once

#include "core/io/tensor_file.hpp"
#include "core/routing/routing.hpp"

namespace lanescope {

/// A file's routing data in one shape: [rows, layers, n], [rows, n] or [n], where the rows are tokens, or for
/// counts steps. Experts are logical.
struct RoutingDump {
  Tensor tensor;
  RoutingKind kind = RoutingKind::automatic;
  /// What wrote the file, if that is known, such as "SGLang's expert distribution".
  std::string origin;
  /// 0 unless the file gives it.
  std::int64_t expert_count = 0;
  /// The logical expert in each physical slot when the dump was written; empty if it does not say.
  LayerTable placement;
  std::vector<std::string> notes;
};

/// Recognises the dumps of SGLang and vLLM by their keys, and tables by their headings. For any other tensor,
/// the options or its values give the kind.
/// @param tensor_name the one tensor to read; empty for all that belong to a dump, or else the only one
RoutingDump read_routing_dump(const std::vector<Tensor>& tensors, const std::string& tensor_name,
                              const RoutingOptions& options);

/// Whether a file is more likely routing data than weights: a server's dump, a table with a heading that
/// names experts, or one .npy array of flags or of integers other than int8.
bool is_routing_file(const std::filesystem::path& path);

/// The part of that for a table with a heading. Its `kind` may stay `automatic`.
RoutingDump read_routing_table(const Tensor& table, const RoutingOptions& options);

}  // namespace lanescope
