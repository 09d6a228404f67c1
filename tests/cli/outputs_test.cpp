#include <fcntl.h>

#include "tests/cli/run_cli.hpp"
#include "tests/support/expect.hpp"
#include "tests/support/tensor_files.hpp"

namespace lanescope::testing {
namespace {

class OutputsCli : public ::testing::Test {
 protected:
  OutputsCli() {
    std::filesystem::create_directory(temporary.path("model"));
    temporary.write("model/m.safetensors", checkpoint);
    temporary.write("model/m.safetensors.index.json", R"({"weight_map": {"w": "m.safetensors"}})");
    temporary.write("w.lanescope", R"({"lanescope_workspace": 1, "quantize": {"file": "model"}})");
    temporary.write("x.csv", "1,2\n3,4\n");
  }

  CliResult run(const std::string& command) const {
    return run_shell(fmt::format("cd '{}' && {}", temporary.path(""), command));
  }

  const std::string checkpoint = make_safetensors({{"w", "F32", {2, 2}, to_bytes<float>({1, 2, 3, 4})}});
  TemporaryDirectory temporary;
};

TEST_F(OutputsCli, NoOutputReplacesAnInput) {
  run("ln -s model/m.safetensors symbolic && ln model/m.safetensors hard");
  for (const char* arguments :
       {"scan model/m.safetensors --csv model/m.safetensors", "scan model/m.safetensors --csv symbolic",
        "scan symbolic --csv model/../model/m.safetensors", "scan symbolic --csv hard",
        "scan model --csv model/m.safetensors", "scan model --csv model/m.safetensors.index.json",
        "scan model/m.safetensors.index.json --csv symbolic", "scan x.csv --against model --csv symbolic",
        "scan symbolic >> hard", "quantize model --codes symbolic",
        "quantize symbolic --dequantized symbolic --svg x.svg", "quantize - --codes x.csv < x.csv",
        "popcount x.csv --partials x.csv", "reduce x.csv --scope warp --svg x.csv",
        "layout - --svg x.csv < x.csv", "workspace w.lanescope --svg w.lanescope",
        "workspace w.lanescope --svg model/m.safetensors"}) {
    const CliResult result = run(fmt::format("lanescope-cli {}", arguments));
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, HasSubstr("is the same file as")) << arguments;
  }
  EXPECT_EQ(temporary.read("model/m.safetensors"), checkpoint);
  EXPECT_EQ(temporary.read("x.csv"), "1,2\n3,4\n");
  EXPECT_EQ(run("for i in 1 2; do lanescope-cli scan model --csv model/scan.csv || exit; done").status, 0);
}

TEST_F(OutputsCli, TwoOutputsCannotShareAFile) {
  EXPECT_THAT(run("ln -s o.npy l; lanescope-cli quantize x.csv --codes ./o.npy --dequantized l").err,
              HasSubstr("--dequantized l is the same file as --codes ./o.npy"));
  EXPECT_FALSE(std::filesystem::exists(temporary.path("o.npy")));
  EXPECT_EQ(run("lanescope-cli quantize x.csv --codes /dev/null --dequantized /dev/null").status, 0);
  EXPECT_THAT(run("lanescope-cli scan x.csv --csv - --json").err, HasSubstr("both write to standard output"));
}

TEST_F(OutputsCli, AWriteProtectedFileIsKept) {
  EXPECT_THAT(run("echo old > o; chmod 444 o; lanescope-cli scan x.csv --csv o").err,
              HasSubstr("write-protected"));
  EXPECT_EQ(temporary.read("o"), "old\n");
}

TEST_F(OutputsCli, OutputsAreCheckedBeforeTheInputIsRead) {
  EXPECT_THAT(run("lanescope-cli scan missing --csv no/dir/o.csv").err,
              HasSubstr("cannot write no/dir/o.csv"));
  EXPECT_THAT(run("lanescope-cli scan missing --csv model").err, HasSubstr("Is a directory"));
}

TEST_F(OutputsCli, RedirectedOutputIsAppendedTo) {
  for (const char* output :
       {"/dev/stdout >> log", "log >> log", "/dev/fd/3 3>> log", "/dev/stderr 2>> log"}) {
    run(fmt::format("echo earlier > log; lanescope-cli scan x.csv --csv {}; echo later >> log", output));
    EXPECT_THAT(temporary.read("log"), ::testing::MatchesRegex("earlier\nname,shape.*later\n")) << output;
  }
  const CliResult result = run("lanescope-cli layout '(4,4)' --svg -");
  EXPECT_TRUE(result.out.starts_with("<svg") && result.out.ends_with("</svg>\n"));
  EXPECT_THAT(result.err, HasSubstr("4x4 elements"));
  EXPECT_FALSE(std::filesystem::exists(temporary.path("-")));
}

TEST_F(OutputsCli, ADanglingLinkIsWrittenThrough) {
  run("ln -s target l; lanescope-cli layout '(4,4)' --svg l");
  EXPECT_TRUE(std::filesystem::is_symlink(temporary.path("l")));
  EXPECT_THAT(temporary.read("target"), HasSubstr("<svg"));
}

TEST_F(OutputsCli, AnInterruptedWriteLeavesNothing) {
  temporary.write_npy("big.npy", DType::f32, {1 << 18}, std::vector<float>(1 << 18, 1));
  for (const char* signal_name : {"TERM", "KILL"}) {
    // The first byte from the pipe shows that both outputs are open, and the full pipe then blocks the
    // writer.
    const CliResult result =
        run(fmt::format("rm -rf out pipe; mkdir out; mkfifo pipe; echo old > out/c.npy\n"
                        "lanescope-cli quantize big.npy --codes out/c.npy --dequantized pipe & p=$!\n"
                        "exec 3< pipe; head -c 1 <&3 > /dev/null; kill -{} $p; wait; ls -A out",
                        signal_name));
    EXPECT_EQ(temporary.read("out/c.npy"), "old\n");
    const bool has_unnamed_files = ::open(temporary.path("").c_str(), O_TMPFILE | O_WRONLY, 0600) >= 0;
    if (has_unnamed_files || signal_name == std::string("TERM")) {
      EXPECT_EQ(result.out, "c.npy\n") << signal_name;
    }
  }
}

TEST_F(OutputsCli, NamesCannotControlTheTerminalOrBreakAnSvg) {
  const std::string value = to_bytes<float>({1, 2});
  const std::string name = "a\x1b[31m\nx\u009b\uffff";
  temporary.write("n.safetensors",
                  make_safetensors({{name, "F32", {2}, value}, {"b", "\x1b[2J", {2}, value}}));
  temporary.write("cell.csv", "1,2\n3,4\n" + std::string(4096, '\n') + "5,\x1b[2J\n");
  for (const char* arguments :
       {"quantize n.safetensors", "tensors n.safetensors", "scan n.safetensors", "scan n.safetensors --json",
        "quantize n.safetensors --tensor b", "quantize cell.csv", "layout - < cell.csv"}) {
    const CliResult result = run(fmt::format("lanescope-cli {}", arguments));
    for (const char* control : {"\x1b", "\u009b", "m\nx"})
      EXPECT_FALSE((result.out + result.err).contains(control)) << arguments;
  }
  const std::string command =
      command_line({"quantize", "n.safetensors", "--svg=o.svg", "--tensor", name}).text;
  EXPECT_FALSE(command.contains('\x1b'));
  EXPECT_EQ(run(command).status, 0);
  EXPECT_THAT(temporary.read("o.svg"), HasSubstr("a [31m x \ufffd<"));
}

TEST_F(OutputsCli, TwoFiguresShareNoIdOrStyle) {
  const auto get_first_id = [&](const char* text) {
    const std::string svg = run(fmt::format("lanescope-cli layout '{}' --svg -", text)).out;
    EXPECT_FALSE(svg.contains("<style") || svg.contains("class="));
    const std::size_t begin = svg.find("id=\"") + 4;
    std::string id = svg.substr(begin, svg.find('"', begin) - begin);
    EXPECT_THAT(svg, HasSubstr("url(#" + id + ")"));
    return id;
  };
  EXPECT_NE(get_first_id("(4,4)"), get_first_id("(4,4):(4,1)"));
}

TEST_F(OutputsCli, ATerminalShowsProgressByTime) {
  // The work lasts until its input ends.
  const CliResult result =
      run("mkfifo in; script -qfc 'lanescope-cli quantize - < in' typescript > /dev/null & exec 3> in\n"
          "for i in $(seq 600); do grep -q working typescript && break; sleep 0.1; done\n"
          "echo 1 2 >&3; exec 3>&-; wait; cat typescript");
  EXPECT_THAT(result.out, ::testing::ContainsRegex("\r[0-9.]+ s  working.*\r\x1b\\[Kflexpoint"));
}

}  // namespace
}  // namespace lanescope::testing
