#pragma once

#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fitmill/features/column_names.h"
#include "fitmill/runtimes/tensor.h"

namespace fitmill {

struct TensorSpec {
  std::string name;
  DataType type = DataType::kFp32;
  /// -1 is any length. The first dimension counts rows.
  Shape shape = {-1};
  /// Whether a request may leave this input out.
  bool is_optional = false;
  /// How this input's training data spelled false and true.
  std::array<std::string, 2> booleans = {"0", "1"};
  /// For an output of probabilities. If it has one in a row, that is the last class's.
  std::vector<std::string> classes;
  /// Whether each of this input's cells is a list, or a vector.
  bool has_lists = false;

  /// The values in a row, or nothing if that varies.
  [[nodiscard]] std::optional<size_t> row_size() const {
    return shape.empty() ? 1 : item_count(std::span(shape).subspan(1));
  }
};

/// What a model takes and gives.
class Signature {
 public:
  enum class Kind : uint8_t {
    kTensors,
    /// Each input is a column of a table, and is handed over as the text of its cells.
    kCells,
    /// The one input has a line of a libsvm file for each row.
    kLibsvm,
  };

  /// Marks a place in a row that is no input's.
  static constexpr size_t kUnused = SIZE_MAX;

  /// `orders` are the ways in which a row with no names may list the inputs. By default, in order.
  Signature(Kind kind, std::vector<TensorSpec> inputs, std::vector<TensorSpec> outputs,
            std::vector<std::vector<size_t>> orders = {});
  Signature(const Signature&) = delete;
  Signature& operator=(const Signature&) = delete;
  ~Signature() = default;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::vector<TensorSpec>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<TensorSpec>& outputs() const { return outputs_; }
  [[nodiscard]] const std::vector<std::vector<size_t>>& orders() const { return orders_; }

  /// Whether all of a row goes to one input.
  [[nodiscard]] bool has_one_tensor() const { return kind_ != Kind::kCells && inputs_.size() == 1; }

  /// An input by name, as a file's column is found.
  [[nodiscard]] std::optional<size_t> find(std::string_view name) const {
    const auto found = exact_.find(name);
    return found != exact_.end() ? found->second : loose_.find(name);
  }

 private:
  Kind kind_;
  std::vector<TensorSpec> inputs_;
  std::vector<TensorSpec> outputs_;
  std::vector<std::vector<size_t>> orders_;
  std::unordered_map<std::string_view, size_t> exact_;
  NameIndex loose_;
};

}  // namespace fitmill
