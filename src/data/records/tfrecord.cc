// The messages are those of TensorFlow's core/example/{example,feature}.proto. They are read where
// they lie, which is many times quicker than building each one's map.

#include "data/records/tfrecord.h"

#include <crc32c/crc32c.h>

#include <bit>
#include <cstring>

#include "data/records/spelling.h"
#include "fitmill/data/tfrecord.h"

namespace fitmill {
namespace {

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint32_t);
constexpr size_t kHeaderBytes = kLengthBytes + kChecksumBytes;

template <class T>
T load(std::string_view bytes) {
  T value{};
  std::memcpy(&value, std::to_address(bytes.begin()), sizeof(T));
  return value;
}

uint32_t masked_checksum(std::string_view bytes) {
  return std::rotr(crc32c::Crc32c(bytes.data(), bytes.size()), 15) + 0xa282ead8U;
}

// Whether `bytes` end in the checksum of the rest.
bool is_sound(std::string_view bytes) {
  const size_t size = bytes.size() - kChecksumBytes;
  return masked_checksum(bytes.substr(0, size)) == load<uint32_t>(bytes.substr(size));
}

[[noreturn, gnu::noinline]] void refuse_message() {
  throw Error("this record is no tf.train.Example");
}

// Reads the fields of a protocol buffer.
class Message {
 public:
  enum Wire : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

  explicit Message(std::string_view bytes) : rest_(bytes) {}

  static constexpr uint64_t tag(uint64_t field, Wire wire) { return field << 3 | wire; }

  [[nodiscard]] bool has_more() const { return !rest_.empty(); }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) [[likely]]
        return value;
    }
    refuse_message();
  }
  float real() { return load<float>(take(sizeof(float))); }
  std::string_view delimited() { return take(varint()); }

 private:
  std::string_view take(uint64_t size) {
    if (size > rest_.size()) refuse_message();
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view rest_;
};

constexpr uint64_t kFirst = Message::tag(1, Message::kDelimited);
constexpr uint64_t kSecond = Message::tag(2, Message::kDelimited);
constexpr uint64_t kThird = Message::tag(3, Message::kDelimited);

// Calls `visit` with each value of a BytesList, a FloatList or an Int64List. Numbers may be packed.
template <class Value>
void for_each_value(std::string_view bytes, const auto& visit) {
  const auto read = [](Message& message) -> Value {
    if constexpr (std::is_same_v<Value, std::string_view>) return message.delimited();
    if constexpr (std::is_same_v<Value, float>) return message.real();
    if constexpr (std::is_same_v<Value, int64_t>) return message.varint();
  };
  constexpr bool kIsText = std::is_same_v<Value, std::string_view>;
  constexpr uint64_t kLone =
      kIsText
          ? kFirst
          : Message::tag(1, std::is_same_v<Value, float> ? Message::kFixed32 : Message::kVarint);
  for (Message list(bytes); list.has_more();) {
    const uint64_t tag = list.varint();
    if (tag == kLone) {
      visit(read(list));
      continue;
    }
    if (tag != kFirst) refuse_message();
    for (Message packed(list.delimited()); packed.has_more();) visit(read(packed));
  }
}

void append_value(std::string_view value, std::string& out) {
  is_plain_text(value) ? (void)out.append(value) : append_bytes(value, out);
}
void append_value(auto value, std::string& out) { append_number(value, out); }

template <class Value>
void read_values(std::string_view bytes, CellType type, ColumnFacts& facts, std::string& out) {
  size_t count = 0;
  Value last{};
  for_each_value<Value>(bytes, [&](Value value) {
    last = value;
    ++count;
  });
  if (count == 0) return;
  facts.note(count == 1 ? type : CellType::kList);
  if (count == 1) return append_value(last, out);
  ListSpeller list(out);
  for_each_value<Value>(bytes, [&](Value value) {
    list.add(type == CellType::kText, [&](std::string& text) { append_value(value, text); });
  });
  list.finish();
}

void read_entry(Message entry, PieceWriter& out) {
  std::string_view name;
  std::string_view value;
  while (entry.has_more()) {
    const uint64_t tag = entry.varint();
    if (tag != kFirst && tag != kSecond) refuse_message();
    (tag == kFirst ? name : value) = entry.delimited();
  }
  const size_t column = out.column(name);
  ColumnFacts& facts = out.facts(column);
  if (!facts.is_wanted) return;

  std::string& text = out.start_cell(column);
  if (Message feature(value); feature.has_more()) {
    const uint64_t kind = feature.varint();
    const std::string_view values = feature.delimited();
    if (kind == kFirst) {
      read_values<std::string_view>(values, CellType::kText, facts, text);
    } else if (kind == kSecond) {
      read_values<float>(values, CellType::kReal, facts, text);
    } else if (kind == kThird) {
      read_values<int64_t>(values, CellType::kInteger, facts, text);
    } else {
      refuse_message();
    }
    if (feature.has_more()) refuse_message();
  }
  out.end_cell(column);
}

[[gnu::flatten]] bool decode_example(std::string_view record, PieceWriter& out) {
  record.remove_prefix(kHeaderBytes);
  if (!is_sound(record)) throw Error("this record does not match its checksum");
  record.remove_suffix(kChecksumBytes);
  for (Message example(record); example.has_more();) {
    const uint64_t tag = example.varint();
    if (tag == kSecond) {
      throw Error("this record is a tf.train.SequenceExample")
          .with_hint("save each sequence as a feature of several values, in a tf.train.Example");
    }
    if (tag != kFirst) refuse_message();
    for (Message features(example.delimited()); features.has_more();) {
      if (features.varint() != kFirst) refuse_message();
      read_entry(Message(features.delimited()), out);
    }
  }
  return true;
}

size_t measure_record(std::string_view bytes, bool is_last) {
  if (bytes.size() >= kHeaderBytes) {
    if (!starts_tfrecord(bytes)) {
      throw Error("the length of this record does not match its checksum, so the rest is lost")
          .with_hint("copy or write the file again");
    }
    const auto length = load<uint64_t>(bytes);
    if (length > kLongestRow) {
      throw Error("this record says that it has {} bytes, which is over the limit of {} MiB",
                  with_commas(length), kLongestRow >> 20);
    }
    if (const size_t size = kHeaderBytes + length + kChecksumBytes; size <= bytes.size())
      return size;
  }
  if (!is_last) return 0;
  throw Error("the file is cut short within this record").with_hint("copy or write it again");
}

}  // namespace

bool starts_tfrecord(std::string_view head) {
  return head.size() >= kHeaderBytes && is_sound(head.substr(0, kHeaderBytes));
}

Framing tfrecord_framing() { return {measure_record, decode_example, /*has_lines=*/false}; }

std::string as_tfrecord(std::string_view data) {
  const std::array length{uint64_t{data.size()}};
  std::string record;
  for (const std::string_view part : {bytes_of(length), data})
    record.append(part).append(bytes_of(std::array{masked_checksum(part)}));
  return record;
}

}  // namespace fitmill
