#include "core/report/parameter_codec.hpp"
#include "core/study/routing/routing_study.hpp"

namespace lanescope {

ParameterSchema describe_parameters(RoutingParameters& p) {
  RoutingOptions& options = p.source.options;
  SyntheticRouting& sample = p.source.sample;
  ParameterSchema schema;
  schema.add_path(
      p.source.file,
      {.key = "file", .flag = "file", .help = "A tensor file, a table, or a dump of vLLM or SGLang"});
  schema.add(p.source.tensor, {.key = "tensor", .flag = "--tensor", .help = "Which of the file's tensors"});
  schema.add_enum(options.kind, kRoutingKinds,
                  {.key = "kind", .flag = "--as", .label = "Holds", .help = "What the tensor holds"});
  schema.add(options.columns,
             {.key = "experts",
              .flag = "--columns",
              .label = "Experts",
              .help = "The number of experts (default all bits of a row, or the largest id + 1)",
              .minimum = 0,
              .maximum = kMaxExperts,
              .unset_label = "auto"});
  schema.add(options.top_k,
             {.key = "top_k",
              .flag = "--top-k",
              .label = "Top-k",
              .help = "The experts that each token takes: for logits, and for ids with no shape",
              .minimum = 0,
              .maximum = kMaxExperts,
              .unset_label = "not given"});
  schema.add(options.layer, {.key = "layer",
                             .flag = "--layer",
                             .label = "Layer",
                             .help = "The layer to detail (default the first that routes a token)",
                             .minimum = 0});
  schema.add(options.is_layer_major,
             {.key = "layer_major",
              .flag = "--layer-major",
              .label = "Layer-major",
              .help = "The first dimension is the layer, as in [layers, experts] counts",
              .version = 3});
  schema.add(options.layer_count, {.key = "layers",
                                   .flag = "--layers",
                                   .label = "Layers",
                                   .help = "The layers of ids with no shape",
                                   .minimum = 0,
                                   .maximum = kMaxLayers,
                                   .unset_label = "not given",
                                   .version = 3});
  schema.add(sample.tokens, {.key = "sample.tokens", .minimum = 1, .maximum = 1 << 22});
  schema.add(sample.experts, {.key = "sample.experts", .minimum = 1, .maximum = 1 << 10});
  schema.add(sample.top_k, {.key = "sample.top_k", .minimum = 1, .maximum = 8});
  schema.add(sample.skew, {.key = "sample.skew", .minimum = 0, .maximum = 2});
  schema.add(p.block, {.key = "block",
                       .flag = "--block",
                       .label = "Block",
                       .help = "The tokens in each block of partials",
                       .minimum = 1});
  schema.add(p.first_token, {.key = "first_token",
                             .flag = "--first-row",
                             .help = "The first token that counts",
                             .minimum = 0,
                             .maximum = 0x1p60});
  schema.add(p.tokens, {.key = "tokens",
                        .flag = "--rows",
                        .help = "The number of tokens that count (default all)",
                        .minimum = 0,
                        .maximum = 0x1p60});
  schema.add(p.ranks, {.key = "ranks",
                       .flag = "--ranks",
                       .label = "Ranks",
                       .help = "The expert-parallel size",
                       .minimum = 1});
  schema.add(p.tile, {.key = "tile",
                      .flag = "--tile",
                      .label = "Tile",
                      .help = "Each expert's tokens are padded to a multiple of this",
                      .minimum = 1});
  schema.add(p.sorted, {.key = "sorted",
                        .flag = "--sorted",
                        .label = "Busiest expert first",
                        .help = "Draw the busiest expert first"});
  schema.add(p.rebalances, {.key = "rebalance",
                            .flag = "--rebalance",
                            .label = "Rebalance",
                            .help = "Replicate the busiest experts, and spread all over the ranks",
                            .version = 3});
  schema.add(p.redundant_count, {.key = "redundant",
                                 .flag = "--redundant",
                                 .label = "Redundant",
                                 .help = "Rebalance with this many more slots than experts",
                                 .minimum = 0,
                                 .version = 3});
  schema.add(p.node_count, {.key = "nodes",
                            .flag = "--nodes",
                            .label = "Nodes",
                            .help = "The nodes that the ranks are on",
                            .minimum = 1,
                            .version = 3});
  schema.add(p.group_count, {.key = "groups",
                             .flag = "--groups",
                             .label = "Groups",
                             .help = "The groups of consecutive experts, each of which stays within a node",
                             .minimum = 1,
                             .version = 3});
  return schema;
}

constinit const StudyView<RoutingParameters> kRoutingView{
    "Routing", "popcount", "Count the tokens of each expert in routing data",
    [] { return RoutingParameters{.source = {.options = {.top_k = 4}}}; },
    [](const RoutingParameters& parameters, Backend& backend) {
      return RoutingStudy().run(parameters, backend);
    }};

}  // namespace lanescope
