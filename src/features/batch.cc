#include "fitmill/features/batch.h"

#include <algorithm>

#include "fitmill/base/error.h"

namespace fitmill {
namespace {

template <class T>
void gather_fixed(Buffer<T> Batch::* array, size_t width, std::span<const RowRef> rows,
                  Batch& out) {
  constexpr size_t kRowsAhead = 16;
  const auto source = [&](RowRef ref) { return (ref.batch->*array).data() + ref.row * width; };
  (out.*array).resize(rows.size() * width);
  T* const to = (out.*array).data();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + kRowsAhead < rows.size()) prefetch(source(rows[i + kRowsAhead]), width * sizeof(T));
    std::copy_n(source(rows[i]), width, to + i * width);
  }
}

void gather_ragged(size_t fields, std::span<const RowRef> rows, Batch& out) {
  out.bag_starts.assign(1, 0);
  for (const auto [batch, row] : rows) {
    const uint32_t* const starts = &batch->bag_starts[row * fields];
    for (size_t field = 0; field < fields; ++field) {
      out.bag_starts.push_back(out.bag_starts.back() + starts[field + 1] - starts[field]);
    }
  }
  out.keys.resize(out.bag_starts.back());
  out.values.resize(out.bag_starts.back());
  size_t filled = 0;
  for (const auto [batch, row] : rows) {
    const size_t start = batch->bag_starts[row * fields];
    const size_t count = batch->bag_starts[(row + 1) * fields] - start;
    if (filled + count > out.keys.size()) throw Error("one batch holds over 4 billion entries");
    std::copy_n(batch->keys.data() + start, count, out.keys.data() + filled);
    std::copy_n(batch->values.data() + start, count, out.values.data() + filled);
    filled += count;
  }
}

}  // namespace

void gather(const Layout& layout, std::span<const RowRef> rows, Batch& out) {
  out.rows = rows.size();
  if (layout.is_ragged()) {
    gather_ragged(layout.fields, rows, out);
  } else {
    gather_fixed(&Batch::keys, layout.field_starts.back(), rows, out);
  }
  gather_fixed(&Batch::numbers, layout.numbers, rows, out);
  for (const auto array : {&Batch::labels, &Batch::weights}) {
    const size_t width = rows.empty() ? 0 : (rows[0].batch->*array).size() / rows[0].batch->rows;
    gather_fixed(array, width, rows, out);
  }
}

}  // namespace fitmill
