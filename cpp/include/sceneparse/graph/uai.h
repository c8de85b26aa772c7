#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "sceneparse/graph/builder.h"

namespace sceneparse {

// The text format of the UAI inference competitions: MARKOV or BAYES, the variables' label counts, each
// factor's scope, then each factor's table of non-negative numbers with the last variable varying fastest.
// Mistakes in a file throw std::invalid_argument with the line and the cause. Memory grows only as numbers
// arrive, whatever sizes the file declares.

/// Past these a file is refused from its header. A million variables with 21 labels are within them.
inline constexpr std::size_t kMaxUaiLabels = std::size_t{1} << 25;  // Summed over variables.
inline constexpr std::size_t kMaxUaiFactors = std::size_t{1} << 25;
inline constexpr std::size_t kMaxUaiEntries = std::size_t{1} << 28;  // Summed over tables.

enum class UaiType : std::uint8_t { kMarkov, kBayes };

/// Fills the start of the buffer with the next bytes and returns how many, 0 at the end. Decompression goes
/// here.
using ByteSource = std::function<std::size_t(std::span<char>)>;
using ByteSink = std::function<void(std::string_view)>;

/// The numbers of a UAI file, parsed and checked.
class UaiModel {
 public:
  explicit UaiModel(const ByteSource& source);

  /// Takes logarithms and recognises structured tables (see `add_recognised`). Uses the numbers up.
  GraphBuilder build() &&;

 private:
  UaiType type_ = UaiType::kMarkov;
  std::vector<int> num_labels_;
  std::vector<int> scope_starts_{0};
  std::vector<int> scopes_;
  std::vector<std::size_t> table_starts_{0};
  Buffer<double> entries_;
  /// The place and the logarithm of each entry too small or large for a double.
  std::vector<std::pair<std::size_t, double>> extremes_;
};

Graph read_uai(std::istream& stream);

/// A label or kUnlabelled for each variable, from either form: "n" or "1 n", then n pairs of variable and
/// label. An empty file observes nothing.
std::vector<int> read_uai_evidence(const ByteSource& source, std::span<const int> num_labels);

/// Writes every factor as a dense table, with enough digits and range of exponent to read back the same
/// log-potentials to 1e-12. For kBayes each variable's factor, which lists it last, or else its unary,
/// must be a conditional distribution, and there must be no cycle. Nothing is written if the graph is
/// refused.
void write_uai(const Graph& graph, const ByteSink& sink, UaiType type = UaiType::kMarkov);

}  // namespace sceneparse
