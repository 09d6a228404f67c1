#pragma once

namespace lanescope {

/// Gives the whole application the scene's light or dark theme.
void apply_style(bool dark);

}  // namespace lanescope
