// Synthetic programs, read by Lanescope and run by Python or a C++ compiler. Each has one input, `u`. A value
// that is known without `u` must hold for every `u`.

#include <random>

#include "core/expr/program.hpp"
#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"

namespace lanescope::testing {
namespace {

constexpr std::array kProgramInputs{0, 1, 6, -3};
constexpr std::array kProgramVariables{"a", "b", "c", "d"};

class ProgramGenerator {
 public:
  explicit ProgramGenerator(bool is_python) : is_python_(is_python) {
    const char* seed = std::getenv("LANESCOPE_SEED");
    engine_.seed(seed ? std::stoull(seed) : 1);
  }

  /// The statements of a Python module, or of a C++ function.
  std::string make_program() {
    std::string text;
    for (const char* name : kProgramVariables) {
      const std::string type =
          choose({"int", "int", "unsigned", "long", "short", "uint8_t", "int64_t", "auto"});
      text += is_python_ ? expand(fmt::format("{} = N\n", name), 0)
                         : expand(fmt::format("{} {} = N;\n", type, name), 0);
    }
    text += expand(is_python_ ? "def f(x, y=E):\n  if x < y:\n    return E\n  return x + y\ndef g(x):\n  "
                                "global a\n  a = x + E\n"
                              : "auto f = [&](int x, int y) { if (x < y) return x - y; return x / 3; };\n"
                                "auto g = [&](int x) { a = x + E; };\n",
                   0);
    for (int i = 0; i < 6; ++i) text += make_statement("", 2, false);
    return text;
  }

 private:
  std::string choose(std::initializer_list<const char*> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  /// Replaces E by an expression, V by a variable, N by a number, and D by a divisor.
  std::string expand(std::string_view pattern, int depth) {
    std::string text;
    for (const char c : pattern) {
      text += c == 'E'   ? make_expression(depth)
              : c == 'V' ? kProgramVariables.at(engine_() % kProgramVariables.size())
              : c == 'N' ? std::to_string(static_cast<int>(engine_() % 60) - 20)
              : c == 'D' ? expand(choose({"((7 & (E)) + 1)", "(-2 - (3 & (E)))", "8", "-3"}), depth)
                         : std::string(1, c);
    }
    return text;
  }

  std::string make_expression(int depth) {
    if (depth == 0) return engine_() % 25 == 0 ? "u" : expand(choose({"V", "V", "N", "0x1f", "0b101"}), 0);
    const std::string common =
        choose({"E + E", "E - E", "E * E", "(E % D)", "(+E & E)", "E | E", "E ^ E", "(E << (3 & (E)))",
                "(E >> (3 & (E)))", "(E < E)", "(E == E)", "(E >= E)", "-(E)", "~(E)", "f(E, E)", "(E)"});
    const std::string own =
        is_python_ ? choose({"(E // D)",
                             "(E if E else E)",
                             "(E and E)",
                             "(E or E)",
                             "(not E)",
                             "(E < E <= E)",
                             "min(E, E)",
                             "max((E, E, N))",
                             "abs(E)",
                             "int((E) / 4)",
                             "round((E) / 2)",
                             "math.ceil((E) / 8)",
                             "math.gcd(E, E)",
                             "-(E) ** 2",
                             "(E, E)[(E) % 2 - 1]",
                             "divmod(E, D)[1]",
                             "sum([k * 2 + (E) for k in range(3)])",
                             "(E).bit_length()",
                             "f(E)",
                             "f(y=E, x=E)",
                             "(E in (1, E))"})
                   : choose({"(E / D)", "(E ? E : E)", "(E && E)", "(E || E)", "!(E)", "(E + 1u)", "(E) * 3L",
                             "static_cast<short>(E)", "(unsigned)(E)", "int((E) / 2.0)", "(E - sizeof(int))",
                             "uint8_t(E)", "(E + 010)", "(E /* 2 */ + 1'000)", "(E > E)"});
    return expand(engine_() % 2 == 0 ? common : own, static_cast<int>(engine_() % depth));
  }

  std::string make_block(const std::string& indent, int depth, bool is_in_loop) {
    std::string text = is_python_ ? ":\n" : " {\n";
    for (std::uint64_t count = 1 + engine_() % 2; count > 0; --count)
      text += make_statement(indent + "  ", depth - 1, is_in_loop);
    return is_python_ ? text : text + indent + "}\n";
  }

  std::string make_statement(const std::string& indent, int depth, bool is_in_loop) {
    const std::uint64_t kind = depth == 0 ? 3 + engine_() % 4 : engine_() % 7;
    if (kind < 2) {
      std::string text = indent + expand(engine_() % 4 == 0 ? "if (u > 0)" : "if (E)", 1);
      text += make_block(indent, depth, is_in_loop);
      if (engine_() % 3 == 0) {
        text += indent + expand(is_python_ ? "elif (E)" : "else if (E)", 1);
        text += make_block(indent, depth, is_in_loop);
      }
      return kind == 0 ? text : text + indent + "else" + make_block(indent, depth, is_in_loop);
    }
    if (kind == 2) {
      const std::string head =
          expand(is_python_ ? "for i in range(3 & (E))" : "for (int i = 0, n = 3 & (E); i < n; ++i)", 0);
      return indent + head + make_block(indent, depth, true);
    }
    if (kind == 3 && is_in_loop) {
      return indent +
             expand(is_python_
                        ? choose({"V += i\n", "if i == 1: break\n", "if E: continue\n", "if i == 0: V = N\n"})
                        : choose({"V += i;\n", "if (i == 1) break;\n", "if (E) continue;\n",
                                  "if (i == 0) V = N;\n"}),
                    0);
    }
    return indent +
           expand(is_python_
                      ? choose({"V = (E) % 1009  # V = 1\n", "V: int = (\nE) % 97\n", "V, V = V, (E) % 50\n",
                                "V //= D\n", "V = V = N\n", "V ^= (E) % 9; V -= 1\n", "g((E) % 99)\n",
                                "V = {1: N}[1]\n", "V = (E) // 3 % 999\n"})
                      : choose({"V = E;  // V = 1;\n", "V =\nE;\n", "V /= D;\n", "V++;\n", "--V, V ^= 5;\n",
                                "V += E;\n", "g(E);\n", "{ int V = N; }\n",
                                "switch (V & 1) { case 0: V = N; }\n", "std::swap(V, other.x);\n"}),
                  3);
  }

  bool is_python_;
  std::mt19937_64 engine_;
};

/// Compares with `output`, which has the variables of each program for each input.
void compare_programs(const std::vector<std::string>& programs, Language language,
                      const std::string& output) {
  std::istringstream numbers(output);
  // Without the input, and with it.
  std::array<std::size_t, 2> known_counts{};
  for (const std::string& text : programs) {
    const Program without_input = read_source(text, {language});
    for (const int input : kProgramInputs) {
      const Program with_input = read_source(text, {language, {fmt::format("u={}", input)}});
      for (const char* name : kProgramVariables) {
        std::int64_t expected = 0;
        ASSERT_TRUE(numbers >> expected);
        for (const Program* program : {&without_input, &with_input}) {
          const Entry& entry = *program->list_names().at(name);
          const auto* value = std::get_if<Value>(&entry.analysis);
          if (!value || entry.condition) continue;
          ASSERT_EQ(to_integer(*value), expected)
              << name << " with u = " << input << (program == &with_input ? ", defined" : "") << " in\n"
              << text;
          ++known_counts.at(program == &with_input ? 1 : 0);
        }
      }
    }
  }
  const std::size_t value_count = programs.size() * kProgramInputs.size() * kProgramVariables.size();
  EXPECT_GT(known_counts[0], value_count / 5);
  EXPECT_GT(known_counts[1], value_count / 2);
}

TEST(Differential, NoValueDiffersFromPython) {
  if (run_shell("command -v python3").status != 0) GTEST_SKIP() << "python3 is not installed";
  ProgramGenerator generator(true);
  std::vector<std::string> programs(400);
  for (std::string& program : programs) program = "import math\n" + generator.make_program();
  const CliResult result = run_shell(fmt::format("python3 -c 'import json, sys\n"
                                                 "for text in json.load(sys.stdin):\n"
                                                 "  for u in [{}]:\n"
                                                 "    names = dict(u=u)\n"
                                                 "    exec(text, names)\n"
                                                 "    print(*[int(names[name]) for name in \"abcd\"])'",
                                                 fmt::join(kProgramInputs, ",")),
                                     nlohmann::json(programs).dump());
  ASSERT_EQ(result.status, 0) << result.err;
  compare_programs(programs, Language::python, result.out);
}

TEST(Differential, NoValueDiffersFromTheCppCompiler) {
  if (run_shell("command -v g++").status != 0) GTEST_SKIP() << "g++ is not installed";
  ProgramGenerator generator(false);
  std::vector<std::string> programs(400);
  std::string unit =
      "#include <cstdint>\n#include <cstdio>\nstruct { long x; } other;\nnamespace std { void swap(auto& x, "
      "long) { x = 7; } }\n";
  std::string calls;
  for (std::size_t i = 0; i < programs.size(); ++i) {
    const std::string head = fmt::format("void run{}(int u) {{\n{}", i, generator.make_program());
    // An inner block may declare the same names, so the results are declared last.
    programs[i] = head + "long w = a, x = b, y = c, z = d;\n{ long a = w, b = x, c = y, d = z; } }\n";
    unit += head + "std::printf(\"%ld %ld %ld %ld\\n\", long(a), long(b), long(c), long(d));\n}\n";
    for (const int input : kProgramInputs) calls += fmt::format("run{}({});\n", i, input);
  }
  const TemporaryDirectory temporary;
  const CliResult result =
      run_shell(fmt::format("g++ -std=c++20 -w -fwrapv -x c++ - -o {0} && {0}", temporary.path("programs")),
                unit + "int main() {\n" + calls + "}\n");
  ASSERT_EQ(result.status, 0) << result.err.substr(0, 2000);
  compare_programs(programs, Language::cpp, result.out);
}

}  // namespace
}  // namespace lanescope::testing
