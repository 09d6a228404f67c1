#include <algorithm>

#include "core/base/checked.hpp"
#include "core/base/text.hpp"
#include "core/expr/builtins.hpp"
#include "core/layout/composition.hpp"
#include "core/layout/reshape.hpp"

// Triton's attributes and Gluon's classes. They have the same arguments under different keywords.

namespace lanescope {
namespace {

constexpr std::size_t kKeywordArguments = kAnyCount;

Call make_call(const Attribute& attribute) { return {attribute.kind, attribute.arguments}; }

const Attribute& get_attribute(const Value& value) {
  if (!value.as<Attribute>()) throw_type_error(value, "a Triton attribute");
  return *value.as<Attribute>();
}

std::vector<Dimensions> read_bases(const Value& list) {
  if (!list.as<Tuple>()) throw_type_error(list, "a list of bases");
  std::vector<Dimensions> bases;
  for (const Value& basis : list.as<Tuple>()->items) bases.push_back(to_integers(basis));
  return bases;
}

bool flag(const Call& call, std::size_t position, std::string_view keywords) {
  const Value* value = call.find(position, keywords);
  return value != nullptr && to_integer(*value) != 0;
}

/// Fails on a key that is not understood, and on a layout that spans several thread blocks.
void check_attribute(const Call& call) {
  struct Signature {
    std::string_view name;
    std::string_view keys;
    /// Where Gluon's class takes its CGA layout.
    std::size_t block_position;
    std::size_t max_positional_count;
  };
  constexpr Signature kSignatures[] = {
      {"blocked", " sizeperthread threadsperwarp warpspercta order ", 4, 5},
      {"linear", " register regbases lane lanebases warp warpbases shape ", 3, 5},
      {"nvidia_mma", " version versionmajor versionminor warpspercta instrshape ", 3, 4},
      {"dot_op", " opidx operandindex parent kwidth ", kKeywordArguments, 3},
      {"sliced", " dim parent ", kKeywordArguments, 2},
      {"swizzled_shared", " vec perphase maxphase order hasleadingoffset ", 4, 5},
      {"nvmma_shared", " swizzlingbytewidth swizzlebytewidth elementbitwidth rank transposed fp4padded ", 5,
       6},
      {"padded_shared", " intervalpaddingpairs order shape ", 3, 4}};
  const Signature& signature = *std::ranges::find(kSignatures, call.name, &Signature::name);
  for (const Value& argument : call.arguments) {
    const std::string key = " " + argument.key + " ";
    if (argument.key.empty()
            ? &argument >= call.arguments.data() + signature.max_positional_count
            : !signature.keys.contains(key) &&
                  !std::string_view(" ctaspercga ctasplitnum ctaorder block blockbases cgalayout ")
                       .contains(key))
      fail_at(argument.span, "the {} of a Triton {} layout is not supported",
              argument.key.empty() ? "last argument" : fmt::format("key '{}'", argument.key), call.name);
  }
  const Value* counts = call.find(kKeywordArguments, "ctaspercga");
  const Value* bases = call.find(signature.block_position, "block blockbases cgalayout");
  if ((counts && to_int_tuple(*counts).product() != 1) ||
      (bases && bases->as<Tuple>() && !read_bases(*bases).empty()))
    fail("a CGA layout, which spans several thread blocks, is not supported");
}

MmaAttribute read_mma(const Call& call) {
  if (call.name != "nvidia_mma") fail("the parent of a dot_op must be nvidia_mma, not {}", call.name);
  check_attribute(call);
  const Dimensions version = to_integers(call.at(0, "versionmajor version"));
  const Dimensions instruction = to_integers(call.at(2, "instrshape"));
  if (!version.empty() && version[0] == 2 && instruction.size() >= 2 &&
      (instruction[instruction.size() - 2] != 16 || instruction.back() != 8))
    fail("nvidia_mma with instrShape {} is not supported", format_shape(instruction));
  return {version.empty() ? 0 : version[0], to_integers(call.at(1, "warpspercta")),
          to_integers(call.at(2, "instrshape"))};
}

LinearLayout register_layout(const Call& call, Dimensions shape) {
  check_attribute(call);
  if (call.name == "blocked") {
    return blocked_layout(
        {to_integers(call.at(0, "sizeperthread")), to_integers(call.at(1, "threadsperwarp")),
         to_integers(call.at(2, "warpspercta")), to_integers(call.at(3, "order"))},
        shape);
  }
  if (call.name == "linear") {
    return fitted_layout({{},
                          read_bases(call.at(0, "register regbases")),
                          read_bases(call.at(1, "lane lanebases")),
                          read_bases(call.at(2, "warp warpbases"))},
                         shape);
  }
  if (call.name == "nvidia_mma") return mma_layout(read_mma(call), shape);
  const Call parent = make_call(get_attribute(call.at(1, "parent")));
  if (call.name == "dot_op") {
    return dot_operand_layout(read_mma(parent), to_integer(call.at(0, "opidx operandindex")),
                              to_integer(call.at(2, "kwidth")), shape);
  }
  const std::int64_t dimension = to_integer(call.at(0, "dim"));
  if (dimension < 0 || dimension > std::ssize(shape))
    fail("the slice's parent has no dimension {}", dimension);
  shape.insert(shape.begin() + dimension, 1);
  return sliced_layout(register_layout(parent, shape), dimension);
}

/// A buffer of several stages has leading dimensions that its attribute does not list.
Dimensions order_with_stages(Dimensions order, const Dimensions& shape) {
  const std::int64_t stages = std::max<std::int64_t>(std::ssize(shape) - std::ssize(order), 0);
  for (std::int64_t& dimension : order) dimension = checked_add(dimension, stages);
  for (std::int64_t stage = stages; stage-- > 0;) order.push_back(stage);
  return order;
}

ComposedLayout nvmma_layout(const Call& call, const Dimensions& shape, std::optional<ElementType>& type) {
  if (flag(call, 4, "fp4padded")) fail("nvmma_shared with fp4Padded is not supported");
  const int bits =
      static_cast<int>(std::clamp<std::int64_t>(to_integer(call.at(1, "elementbitwidth")), 0, 1024));
  if (!type || type->bits != bits) type = element_type_of_width(bits);
  const std::int64_t swizzle_bytes = to_integer(call.at(0, "swizzlingbytewidth swizzlebytewidth"));
  const Value* rank = call.find(2, "rank");
  const bool is_one_box_wide =
      swizzle_bytes == 0 ? shape.back() <= 256 : shape.back() * bits == swizzle_bytes * 8;
  if (rank && to_integer(*rank) > 2 &&
      (!is_one_box_wide || flag(call, 3, "transposed") || std::ranges::max(shape) > 256))
    fail("nvmma_shared of rank {} that is transposed or spans several TMA boxes is not supported",
         to_integer(*rank));
  if (swizzle_bytes == 0 && shape.size() >= 2 && std::min(shape.back(), shape[shape.size() - 2]) > 256)
    fail("nvmma_shared with no swizzle and two extents over 256 is not supported");
  const auto tile = shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2);
  ComposedLayout layout =
      nvmma_shared_layout(swizzle_bytes, bits, flag(call, 3, "transposed"), {tile, shape.end()});
  for (auto stage = std::make_reverse_iterator(tile); stage != shape.rend(); ++stage) {
    layout = layout.with_inner(prepend(layout.inner(), Layout(*stage, layout.size())));
  }
  return layout;
}

ComposedLayout padded_layout(const Call& call, const Dimensions& shape) {
  std::vector<Mode> paddings;
  const Value& list = call.at(0, "intervalpaddingpairs");
  if (!list.as<Tuple>()) throw_type_error(list, "a list such as [64:+8]");
  for (const Value& item : list.as<Tuple>()->items) {
    const Dimensions pair = is_int_tuple(item) ? to_integers(item) : Dimensions{};
    paddings.push_back(pair.size() == 2 ? Mode{pair[0], pair[1]} : to_plain_layout(item).leaves().at(0));
  }
  return padded_shared_layout(paddings, order_with_stages(to_integers(call.at(2, "order")), shape), shape);
}

/// The shape that an attribute states or implies, if any.
Dimensions own_shape(const Call& call) {
  if (const Value* shape = call.find(call.name == "padded_shared" ? 1
                                     : call.name == "linear"      ? 4
                                                                  : kKeywordArguments,
                                     "shape")) {
    return to_integers(*shape);
  }
  Dimensions shape;
  if (call.name != "linear") return shape;
  for (const auto& [position, keywords] :
       {std::pair{0, "register regbases"}, {1, "lane lanebases"}, {2, "warp warpbases"}}) {
    for (const Dimensions& basis : read_bases(call.at(position, keywords))) {
      shape.resize(basis.size(), 1);
      for (std::size_t d = 0; d < basis.size(); ++d) {
        while (shape[d] <= basis[d]) shape[d] = checked_mul(shape[d], 2);
      }
    }
  }
  return shape;
}

Builtin attribute(std::string_view names) {
  return {names, "", kAnyCount, [names](const Call& call) {
            make_tuple(call.arguments);  // Bounds the nesting of parents.
            return Value{Attribute{std::string(names.substr(0, names.find(' '))), call.arguments}};
          }};
}

/// `tensor<128x64xf16, #blocked>`, or the CuTe DSL's `tensor<ptr<…> o L>`.
Value tensor_type(const Call& call) {
  const auto* dimensions = call.at(0).as<Word>();
  if (!dimensions) return call.at(0);
  const std::string& text = dimensions->text;
  const std::size_t cut = text.rfind('x', text.find_first_not_of("0123456789x"));
  if (cut == std::string::npos) throw_type_error(call.at(0), "a shape and type such as 128x64xf16");
  const Dimensions shape = parse_shape(text.substr(0, cut));
  // A tensor of pointers has nothing after its last x.
  const auto type =
      cut + 1 == text.size() ? std::nullopt : std::optional(parse_element_type(text.substr(cut + 1)));
  const Value& last = call.arguments.back();
  const bool has_allocation =
      call.arguments.size() > 2 &&
      (last.as<std::int64_t>() || (last.as<Word>() && std::isdigit(last.as<Word>()->text[0]) != 0));
  if (!has_allocation) return shaped_attribute(get_attribute(call.at(1)), shape, type);
  // A subslice is laid out as a part of the allocation that its type ends with.
  Dimensions allocation = last.as<Word>() ? parse_shape(last.as<Word>()->text) : Dimensions{to_integer(last)};
  if (allocation.size() < shape.size()) throw_type_error(last, "the shape of the allocation");
  allocation.erase(allocation.begin(), allocation.end() - std::ssize(shape));
  LayoutValue whole = to_layout(shaped_attribute(get_attribute(call.at(1)), allocation, type));
  if (allocation != shape)
    whole.layout =
        whole.layout.with_inner(composition(whole.layout.inner(), Tiler::of(IntTuple::flat(shape))));
  return {std::move(whole)};
}

/// Gluon's NVMMASharedLayout.get_default_for: the widest swizzle that divides a row.
Value make_default_nvmma(const Call& call) {
  const Dimensions shape = to_integers(call.at(0, "blockshape"));
  const int bits = to_element_type(call.at(1, "dtype")).bits;
  const bool is_transposed = flag(call, 2, "transposed");
  if (shape.empty()) fail("the block shape is empty");
  const std::int64_t row_length = is_transposed ? shape.front() : shape.back();
  std::int64_t swizzle_bytes =
      shape.size() < 2 || row_length < 1 || IntTuple::flat(shape).product() / row_length < 8 ? 0 : 128;
  while (swizzle_bytes > 0 && checked_mul(row_length, bits) / 8 % swizzle_bytes != 0)
    swizzle_bytes = swizzle_bytes > 32 ? swizzle_bytes / 2 : 0;
  Attribute result{"nvmma_shared",
                   {{swizzle_bytes},
                    {std::int64_t{bits}},
                    {std::ssize(shape)},
                    {std::int64_t{is_transposed}},
                    {std::int64_t{flag(call, 3, "fp4padded")}}}};
  if (const Value* blocks = call.find(4, "cgalayout")) result.arguments.push_back(*blocks);
  result.default_shape = shape;
  return {std::move(result)};
}

Value reject_encoding(const Call& call) {
  fail("the Triton encoding '{}' is not supported", call.name.substr(call.name[0] == '#' ? 1 : 0));
}

}  // namespace

Value shaped_attribute(const Attribute& attribute, Dimensions shape, std::optional<ElementType> type) {
  const Call call = make_call(attribute);
  check_attribute(call);
  if (shape.empty()) shape = attribute.default_shape;
  if (shape.empty()) shape = own_shape(call);
  if (shape.empty()) fail("a Triton {} layout needs the tensor's shape, such as 128x64", call.name);
  if (shape.size() > 8) fail("a Triton tensor may have at most 8 dimensions, got {}", shape.size());
  if (!call.name.ends_with("shared")) {
    LinearLayout bases = register_layout(call, shape);
    return to_value(Fragment{bases.thread_value(), type, bases});
  }
  check_attribute(call);
  if (call.name == "nvmma_shared") {
    const ComposedLayout layout = nvmma_layout(call, shape, type);
    return {LayoutValue{layout, type, SwizzleUnit::bytes}};
  }
  if (call.name == "padded_shared") return {LayoutValue{padded_layout(call, shape), type}};
  if (flag(call, kKeywordArguments, "hasleadingoffset"))
    fail("write a shared layout with hasLeadingOffset as nvmma_shared");
  return {
      LayoutValue{swizzled_shared_layout(to_integer(call.at(0, "vec")), to_integer(call.at(1, "perphase")),
                                         to_integer(call.at(2, "maxphase")),
                                         order_with_stages(to_integers(call.at(3, "order")), shape), shape),
                  type}};
}

std::vector<Builtin> triton_builtins() {
  return {
      attribute("blocked #blocked BlockedLayout"),
      attribute("linear #linear DistributedLinearLayout"),
      attribute("nvidia_mma #nvidia_mma #mma NVMMADistributedLayout"),
      attribute("dot_op #dot_op DotOperandLayout"),
      attribute("sliced #slice SliceLayout"),
      attribute("swizzled_shared #swizzled_shared #shared SwizzledSharedLayout"),
      attribute("nvmma_shared #nvmma_shared NVMMASharedLayout"),
      attribute("padded_shared #padded_shared with_identity_for"),
      {"get_default_for",
       "NVMMASharedLayout.get_default_for(block_shape, dtype, transposed, fp4_padded, cga_layout)", 5,
       make_default_nvmma},
      {"#amd_mfma #amd_wmma #amd_rotating_shared #shared_linear #tensor_memory_encoding "
       "#tensor_memory_scales_encoding AMDMFMALayout AMDWMMALayout "
       "SharedLinearLayout PaddedSharedLayout TensorMemoryLayout TensorMemoryScalesLayout",
       "", kAnyCount, reject_encoding},
      {"tensor memdesc", "", kAnyCount, tensor_type},
  };
}

}  // namespace lanescope
