#pragma once

#include "data/records/framing.h"

namespace fitmill {

/// Whether `head` starts with a record's length and its checksum.
bool starts_tfrecord(std::string_view head);

/// A `tf.train.Example` in each record. A feature of one value is a plain cell.
Framing tfrecord_framing();

}  // namespace fitmill
