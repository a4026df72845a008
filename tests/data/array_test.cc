#include "data/data_support.h"

namespace fitmill {
namespace {

using namespace std::string_literals;
using Arrays = DataTest;

std::string npy(const std::string& header, const std::string& values) {
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + values;
}

std::vector<float> values_of(const Source& source) {
  ChunkReader reader(source, {}, 1);
  std::vector<float> all;
  for (const Chunk& chunk : source.chunks())
    std::ranges::copy(reader.read(chunk, 0).dense, std::back_inserter(all));
  return all;
}

const char* const kFortran = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }";

TEST_F(Arrays, IdxAndNpyGiveTheSameRows) {
  EXPECT_THAT(values_of(open("\0\0\x08\x02\0\0\0\x02\0\0\0\x02\x01\x02\x03\xff"s)),
              ElementsAre(1, 2, 3, 255));
  EXPECT_THAT(values_of(open(npy(kFortran, "\0\x01\0\x03\0\x02\0\xff"s))),
              ElementsAre(1, 2, 3, 255));
}

TEST_F(Arrays, OneThatIsCutShortOrHoldsObjectsIsRefused) {
  EXPECT_THAT(error_in(npy(kFortran, "\0\x01"s)),
              HasSubstr("should have 2 rows of 4 bytes, and has 2"));
  EXPECT_THAT(error_in(npy("{'descr': '|O', 'fortran_order': False, 'shape': (2, 2), }", "")),
              HasSubstr("of the type 'O'"));
}

TEST_F(Arrays, FuzzedFilesAreReadOrRefused) {
  Random random(1);
  int read = 0;
  for (int i = 0; i < 600; ++i) {
    const std::string sound = i % 2 == 0
                                  ? npy(kFortran, "12345678")
                                  : "\0\0\x0b\x03\0\0\0\x01\0\0\0\x02\0\0\0\x02"s + "12345678";
    const std::string bytes =
        mutate(sound, {"99999999999", "0", ",", "\xff", "'", "(", "8"}, random);
    read += error_of([&] { values_of(open(bytes)); }) == "no error" ? 1 : 0;
  }
  EXPECT_THAT(read, AllOf(testing::Gt(0), testing::Lt(400)));
}

}  // namespace
}  // namespace fitmill
