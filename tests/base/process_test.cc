#include "fitmill/base/process.h"

#include <fcntl.h>

#include <csignal>

#include "fitmill/base/descriptor.h"
#include "support.h"

namespace fitmill {
namespace {

Command shell(const std::string& script) { return {{"/bin/sh", "-c", script}}; }

TEST(Process, GetsItsArgumentsEnvironmentFolderAndInput) {
  const Descriptor input = Descriptor::in_memory("typed");
  const char* const script = R"sh(echo "$0|$A|$HOME|$(pwd)|$(cat)" >&2; exit 3)sh";
  const Command command{
      {"/bin/sh", "-c", script, "a $b"}, {{"A", "x=y\nz"}}, "/usr", input.number()};

  const auto [exit, output] = run_to_end(command);

  EXPECT_EQ(output, "a $b|x=y\nz||/usr|typed\n");
  EXPECT_EQ(exit.describe(), "exited with status 3");
}

TEST(Process, InheritsNoDescriptorAndNoIgnoredSignal) {
  const Descriptor leaky(fcntl(STDERR_FILENO, F_DUPFD, 50));
  const auto before = signal(SIGUSR1, SIG_IGN);
  const auto [exit, output] = run_to_end(
      shell(fmt::format("[ -e /proc/$$/fd/{} ] && echo leaked; kill -USR1 $$", leaky.number())));
  (void)signal(SIGUSR1, before);

  EXPECT_EQ(output, "");
  EXPECT_EQ(exit.describe(), "was killed by SIGUSR1");
  EXPECT_EQ(exit.code(), 128 + SIGUSR1);
}

TEST(Process, ThatCannotStartIsAnError) {
  EXPECT_EQ(error_of([] { spawn({{"/absent"}}); }),
            "/absent: cannot run: No such file or directory");
}

using FindProgram = InFolder;

TEST_F(FindProgram, TakesTheFirstThatCanBeRun) {
  write("tool", "");
  std::filesystem::create_directory(path("bin"));
  std::filesystem::create_symlink("/bin/sh", path("bin/tool"));

  EXPECT_EQ(find_program("tool", path("") + ":" + path("bin")), path("bin/tool"));
  EXPECT_EQ(find_program(path("bin/tool"), ""), path("bin/tool"));
  EXPECT_EQ(find_program("bin", path("")), std::nullopt);
}

}  // namespace
}  // namespace fitmill
