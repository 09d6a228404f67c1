#include "core/layout/tiler.hpp"

#include "core/base/text.hpp"

namespace lanescope {

Layout apply_by_mode(const Layout& a, const Tiler& tiler, bool keep_rest,
                     Layout (*operation)(const Layout&, const Layout&)) {
  if (tiler.layout) return operation(a, *tiler.layout);
  if (!tiler.by_mode()) return a;
  std::vector<Layout> modes = a.modes();
  if (tiler.modes.size() > modes.size()) {
    fail("the tiler {} has {} modes, but {} has only {}", to_string(tiler), tiler.modes.size(), to_string(a),
         modes.size());
  }
  if (!keep_rest) modes.resize(tiler.modes.size());
  for (std::size_t i = 0; i < tiler.modes.size(); ++i) {
    try {
      modes[i] = apply_by_mode(modes[i], tiler.modes[i], keep_rest, operation);
    } catch (const Error& error) {
      fail("in mode {}, {}", i, error.what());
    }
  }
  return Layout::of_modes(modes);
}

std::string to_string(const Tiler& tiler) {
  if (tiler.layout) return to_string(*tiler.layout);
  if (!tiler.by_mode()) return "_";
  std::vector<std::string> modes;
  for (const Tiler& mode : tiler.modes) modes.push_back(to_string(mode));
  return fmt::format("<{}>", fmt::join(modes, ","));
}

}  // namespace lanescope
