#pragma once

#include "device/kernels/index.h"
#include "device/kernels/optimizer.h"
#include "fitmill/base/random.h"

namespace fitmill::device {

/// A table's rows, laid out as in a Table, and the entries of a batch that were looked up in it.
struct TableRows {
  static constexpr int kNoColumn = -1;

  Matrix rows;
  /// Weights in a row, and states for each.
  int width;
  int states;
  int stamp_column;
  int use_column;
  /// What its decay goes by.
  kernels::Optimizer optimizer;
  float epsilon;

  const Tally* tally;
  const StepFacts* step;
  const Found* found;

  /// Whether the row had weights before this step.
  [[nodiscard]] FITMILL_PORTABLE bool is_old(int32_t row) const {
    return row != kNoRow && row < tally->old_rows;
  }

  /// Some columns of an old row, with their states, brought up to date.
  [[nodiscard]] FITMILL_PORTABLE std::array<Learner, 4> present(int32_t row,
                                                                Columns columns) const {
    const Quad weights = rows.load(row, columns);
    const Quad first = rows.load(row, columns.shifted(width));
    const Quad second = states == 2 ? rows.load(row, columns.shifted(2 * width)) : Quad{};
    std::array<Learner, 4> learners{};
    for (int i = 0; i < 4; ++i) {
      learners[i] = {weights[i], first[i], second[i]};
      if (stamp_column != kNoColumn)
        learners[i].catch_up(optimizer, epsilon, step->clock - rows.load(row, stamp_column));
    }
    return learners;
  }
};

/// Copies one embedding's present weights for each entry. A key that is new reads as zeros.
struct ReadRows {
  TableRows table;
  int first_column;
  Matrix out;

  [[nodiscard]] Grid grid() const { return {out.rows, out.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int quad) const {
    const int32_t row = table.found[entry].row;
    const Columns columns = out.quad(quad).shifted(first_column);
    Quad weights{};
    if (table.is_old(row) && table.stamp_column == TableRows::kNoColumn) {
      weights = table.rows.load(row, columns);
    } else if (table.is_old(row)) {
      const auto learners = table.present(row, columns);
      for (int i = 0; i < 4; ++i) weights[i] = learners[i].weight;
    }
    out.store(entry, out.quad(quad), weights);
  }
};

/// Adds each entry's gradient to its leader's.
struct AddToLeaders {
  const Found* found;
  Matrix gradients;

  [[nodiscard]] Grid grid() const { return {gradients.rows, gradients.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int quad) const {
    const int32_t leader = found[entry].leader;
    if (leader != kNoRow && leader != entry)
      gradients.add(leader, gradients.quad(quad), gradients.load(entry, gradients.quad(quad)));
  }
};

/// Each leader updates one embedding's columns of its row, which it first fills if that is new.
struct UpdateRows {
  TableRows table;
  const uint64_t* keys;
  int first_column;
  /// As in `Table::create`.
  uint64_t seed;
  float bound;
  Matrix gradients;

  [[nodiscard]] Grid grid() const { return {gradients.rows, gradients.quads()}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int quad) const {
    const auto [row, leader] = table.found[entry];
    if (leader != entry || table.tally->is_broken()) return;
    const Columns own = gradients.quad(quad);
    const Columns columns = own.shifted(first_column);
    const Quad gradient = gradients.load(entry, own);
    std::array<Learner, 4> learners{};
    if (table.is_old(row)) {
      learners = table.present(row, columns);
    } else if (bound != 0) {
      const uint64_t row_seed = derive_seed(seed + first_column, keys[entry]);
      for (int i = 0; i < 4; ++i)
        learners[i].weight = (uniform(row_seed, own.first + i) - 0.5F) * (2 * bound);
    }

    const kernels::UpdateRule rule = table.step->table_rule;
    std::array<Quad, 3> parts{};
    for (int i = 0; i < 4; ++i) {
      learners[i].learn(rule, gradient[i]);
      parts[0][i] = learners[i].weight;
      parts[1][i] = learners[i].first;
      parts[2][i] = learners[i].second;
    }
    table.rows.store(row, columns, parts[0]);
    table.rows.store(row, columns.shifted(table.width), parts[1]);
    if (table.states == 2) table.rows.store(row, columns.shifted(2 * table.width), parts[2]);
  }
};

/// After the updates, notes in their rows when they decayed and were used.
struct StampRows {
  TableRows table;
  int64_t room;

  [[nodiscard]] Grid grid() const { return {room, 1}; }
  FITMILL_PORTABLE void operator()(int64_t entry, int /*column*/) const {
    const auto [row, leader] = table.found[entry];
    if (leader != entry || table.tally->is_broken()) return;
    if (table.stamp_column != TableRows::kNoColumn)
      table.rows.store(row, table.stamp_column, table.step->clock);
    if (table.use_column != TableRows::kNoColumn)
      table.rows.store(row, table.use_column, table.step->table_rule.step);
  }
};

}  // namespace fitmill::device
