#include "fitmill/features/raw_rows.h"

#include <algorithm>

namespace fitmill {

void TextTable::clear() {
  resize(0);
  starts.resize(1);
}

void TextTable::add(std::string_view cell) {
  const size_t start = text().size();
  if (start + cell.size() >= UINT32_MAX) throw Error("one batch of rows holds over 4 GiB of text");
  *std::ranges::copy(cell, &resize(start + cell.size() + 1)[start]).out = '\n';
  starts.push_back(text().size());
}

}  // namespace fitmill
