#pragma once

#include "core/base/text.hpp"

namespace lanescope {

/// `printed` is what CuTe, the CuTe DSL, pycute and compilers print, and Lanescope's notation, which extends
/// that.
enum class Language : std::uint8_t { automatic, python, cpp, mlir, printed };

constexpr Named<Language> kLanguages[] = {{"auto", Language::automatic},
                                          {"python", Language::python},
                                          {"cpp", Language::cpp},
                                          {"mlir", Language::mlir},
                                          {"printed", Language::printed}};

/// By its name in `kLanguages`, or by "c++", "cuda", "py", "ttgir" or "log"; "" is automatic.
Language parse_language(std::string_view name);
/// Such as "C++ or CUDA".
std::string_view describe_language(Language language);

/// Whether the line starts a compiler's message or a traceback.
bool is_diagnostic(std::string_view line);

/// The one language that the whole text is read in. It is `printed` unless the text has syntax of another.
Language detect_language(std::string_view text);

}  // namespace lanescope
