#include "core/expr/derivation.hpp"

namespace lanescope {

Value derived(std::string operation, const LayoutValue& from, ComposedLayout result,
              std::vector<Derivation::Input> inputs) {
  return {LayoutValue{std::move(result), from.type, from.unit,
                      std::make_shared<const Derivation>(Derivation{std::move(operation), std::move(inputs)}),
                      from.is_tensor, from.address, from.alignment}};
}

Value selection(std::string operation, const LayoutValue& a,
                const std::function<ComposedLayout(const ComposedLayout&)>& apply,
                std::vector<Derivation::Input> other_inputs) {
  ComposedLayout result = apply(a.layout);
  // The same operation on A's own indices says where each element of the result came from.
  std::vector<Mode> indices = a.layout.inner().leaves();
  std::int64_t step = 1;
  for (Mode& leaf : indices) {
    leaf.stride = step;
    step *= leaf.extent;
  }
  Derivation::Input source{"A", a.layout};
  try {
    source.source_layout = apply(a.layout.inner().with_leaves(indices));
  } catch (const Error&) {
    source.source_layout.reset();  // The operation needs A's own strides, so the picture links by offset.
  }
  if (source.source_layout && source.source_layout->size() != result.size()) source.source_layout.reset();
  other_inputs.insert(other_inputs.begin(), std::move(source));
  return derived(std::move(operation), a, std::move(result), std::move(other_inputs));
}

Value repetition(std::string operation, const LayoutValue& a, const Layout& result,
                 const std::optional<Layout>& b) {
  // The result holds A's modes unchanged and in order, and the rest of its modes count the copies.
  std::vector<Mode> requested = a.layout.inner().leaves();
  std::erase_if(requested, [](const Mode& leaf) { return leaf.extent == 1; });
  std::vector<Mode> in_a;
  std::vector<Mode> in_b;
  std::array<std::int64_t, 2> steps{1, 1};
  auto next = requested.begin();
  for (const Mode& leaf : result.leaves()) {
    const bool from_a = next != requested.end() && *next == leaf;
    in_a.push_back({leaf.extent, from_a ? steps[0] : 0});
    in_b.push_back({leaf.extent, from_a ? 0 : steps[1]});
    steps.at(from_a ? 0 : 1) *= leaf.extent;
    if (from_a) ++next;
  }
  std::vector<Derivation::Input> inputs{{"A", a.layout, Layout::of_leaves(in_a)}};
  if (b) inputs.push_back({"B", *b, Layout::of_leaves(in_b)});
  return derived(std::move(operation), a, a.layout.with_inner(result), std::move(inputs));
}

Derivation::Input by_index(std::string label, const ComposedLayout& layout) {
  return {std::move(label), layout, Layout({layout.size(), 1}, {1, 0})};
}

}  // namespace lanescope
