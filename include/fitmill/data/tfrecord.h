#pragma once

#include <string>
#include <string_view>

namespace fitmill {

/// `data` as one record of a TFRecord file: its length and itself, each with a checksum.
std::string as_tfrecord(std::string_view data);

}  // namespace fitmill
