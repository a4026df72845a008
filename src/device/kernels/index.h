#pragma once

#include "device/kernels/bags.h"
#include "device/kernels/step.h"

namespace fitmill::device {

inline constexpr int32_t kNoRow = -1;

/// All zeros while it is free.
struct alignas(16) Slot {
  uint64_t key;
  /// Its row plus one, or 0 if it has none.
  int32_t entry;
  /// One of the present batch's entries with this key. That one updates the row.
  int32_t leader;
};

/// An open-addressed map from keys to rows. After its `mask + 1` slots comes the one for key 0.
struct Index {
  Slot* slots;
  uint64_t mask;

  /// Null if the key is absent.
  [[nodiscard]] FITMILL_PORTABLE Slot* find(uint64_t key) const {
    if (key == 0) return &slots[mask + 1];
    for (uint64_t at = key & mask;; at = (at + 1) & mask) {
      const uint64_t there = slots[at].key;
      if (there == key) return &slots[at];
      if (there == 0) return nullptr;
    }
  }

  [[nodiscard]] FITMILL_PORTABLE Slot* find_or_add(uint64_t key) const {
    if (key == 0) return &slots[mask + 1];
    for (uint64_t at = key & mask;; at = (at + 1) & mask) {
      uint64_t there = slots[at].key;
      if (there == 0) there = compare_and_swap(&slots[at].key, uint64_t{0}, key);
      if (there == key || there == 0) return &slots[at];
    }
  }
};

/// Enters keys.
struct IndexKeys {
  Index index;
  const uint64_t* keys;
  int64_t count;
  /// If given, the keys are those of the table's rows, in their order. If not, they have none.
  const Tally* tally;

  [[nodiscard]] Grid grid() const { return {count, 1}; }
  FITMILL_PORTABLE void operator()(int64_t i, int /*column*/) const {
    if (tally != nullptr && i >= tally->rows) return;
    Slot* const slot = index.find_or_add(keys[i]);
    if (tally != nullptr) slot->entry = static_cast<int32_t>(i) + 1;
  }
};

/// What the table knows of one entry of a batch.
struct alignas(8) Found {
  int32_t row;
  int32_t leader;
};

/// Gives each key of a training batch a slot and a row, unless the index `is_closed` and lacks it.
struct ClaimRows {
  Index index;
  bool is_closed;
  uint64_t* keys_of_rows;
  Tally* tally;
  const StepFacts* step;
  const uint64_t* keys;
  int64_t room;
  Slot** slots;

  [[nodiscard]] Grid grid() const { return {room, 1}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int /*column*/) const {
    constexpr int32_t kClaimed = -1;
    Slot* slot = nullptr;
    if (entry < step->entries)
      slot = is_closed ? index.find(keys[entry]) : index.find_or_add(keys[entry]);
    slots[entry] = slot;
    if (slot == nullptr) return;
    slot->leader = static_cast<int32_t>(entry);
    if (slot->entry != 0 || compare_and_swap(&slot->entry, 0, kClaimed) != 0) return;
    const int32_t row = atomic_add(&tally->rows, 1);
    keys_of_rows[row] = keys[entry];
    slot->entry = row + 1;
  }
};

/// Once all claims are in, reads their outcome.
struct ReadClaims {
  Slot* const* slots;
  int64_t room;
  Found* found;

  [[nodiscard]] Grid grid() const { return {room, 1}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int /*column*/) const {
    const Slot* const slot = slots[entry];
    found[entry] = slot == nullptr ? Found{kNoRow, kNoRow} : Found{slot->entry - 1, slot->leader};
  }
};

/// Looks up the keys of a batch to be scored, and changes nothing.
struct FindRows {
  Index index;
  const StepFacts* step;
  const uint64_t* keys;
  int64_t room;
  Found* found;

  [[nodiscard]] Grid grid() const { return {room, 1}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int /*column*/) const {
    const Slot* const slot = entry < step->entries ? index.find(keys[entry]) : nullptr;
    found[entry] = {slot == nullptr ? kNoRow : slot->entry - 1, kNoRow};
  }
};

/// Counts for each field the rows whose first key there has no row.
struct CountUnseen {
  Bags bags;
  const Found* found;
  int32_t* counts;

  [[nodiscard]] Grid grid() const { return {bags.rows, bags.fields}; }
  FITMILL_PORTABLE void operator()(int64_t row, int field) const {
    const int64_t entry = bags.start(row, field);
    if (entry < bags.start(row, field + 1) && found[entry].row == kNoRow)
      atomic_add(&counts[field], 1);
  }
};

}  // namespace fitmill::device
