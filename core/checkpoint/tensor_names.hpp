#pragma once

#include <functional>
#include <string>
#include <string_view>

// What a tensor's name says about it.

namespace lanescope {

/// "a.b." for "a.b.c".
std::string_view get_prefix(std::string_view name);
/// "c" for "a.b.c".
std::string_view get_leaf(std::string_view name);
/// "b" for "a.b.c": the last component of the module's name.
std::string_view get_module_leaf(std::string_view name);

/// The name of the weight that these codes stand for: "fc.weight" for "fc.qweight" or "fc._weight_qdata".
std::string get_unquantized_name(const std::string& name);

/// Whether a tensor of integers with this name holds a weight's codes.
bool is_codes_name(std::string_view name);
/// Whether it is a scale, a zero point or another parameter of a quantization format.
bool is_parameter_name(std::string_view name);
/// Whether it scales a module's input, its output or the KV cache.
bool is_activation_scale_name(std::string_view name);
bool is_norm(std::string_view name);
bool is_bias(std::string_view name);
/// Whether a model computes it when it loads, so that a checkpoint may leave it out.
bool is_derived_buffer(std::string_view name);
bool is_embedding(std::string_view name);
/// Whether a tensor of three dimensions with this name has an expert in each entry of the first.
bool is_expert_stack_name(std::string_view name);

/// A name under which two libraries' tensors meet: without wrappers such as "model.", and with an expert of a
/// stack named as in "mlp.experts.3.up_proj.weight".
std::string get_canonical_name(std::string_view name);

/// The name that llama.cpp gives a canonical name, with an expert as "[3]"; empty if there is none.
/// @param exists whether the GGUF file has a tensor, which decides between architectures
std::string get_gguf_name(std::string_view canonical_name,
                          const std::function<bool(const std::string&)>& exists);
/// Whether llama.cpp leaves it out of a language model's file, as it does a vision encoder.
bool is_outside_gguf(std::string_view name);

}  // namespace lanescope
