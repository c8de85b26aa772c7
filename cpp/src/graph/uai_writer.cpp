#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "sceneparse/graph/deadline.h"
#include "sceneparse/graph/require.h"
#include "sceneparse/graph/uai.h"

namespace sceneparse {
namespace {

/// No more than logarithms keep, so that a file that is read and written again shows 0.8 and not
/// 0.7999999999999974.
constexpr int kDigits = 13;

/// Gathers text, and hands it to the sink in pieces.
class Writer {
 public:
  explicit Writer(const ByteSink& sink) : sink_(sink) {}

  void put(std::string_view text) {
    text_ += text;
    if (text_.size() >= (1U << 16U)) flush();
  }
  template <class... Arguments>
  void number(Arguments... value_and_format) {
    std::array<char, 400> digits;
    put({digits.data(),
         std::to_chars(digits.data(), digits.data() + digits.size(), value_and_format...).ptr});
  }
  void list(std::span<const int> values, std::string_view separator) {
    number(values.size());
    for (const int value : values) {
      put(std::exchange(separator, " "));
      number(value);
    }
    put("\n");
  }
  void table(std::span<const double> logs) {
    put("\n");
    number(logs.size());
    put("\n");
    for (const double logarithm : logs) {
      put(" ");
      potential(logarithm);
    }
    put("\n");
  }
  void flush() {
    check_interrupt();
    sink_(text_);
    text_.clear();
  }

 private:
  void potential(double logarithm) {
    if (logarithm == kForbidden || std::abs(logarithm) < 700)
      return number(std::exp(logarithm), std::chars_format::general, kDigits);
    const double decimal = logarithm / std::numbers::ln10;
    number(std::pow(10.0, decimal - std::floor(decimal)), std::chars_format::general, kDigits);
    put("e");
    number(std::floor(decimal), std::chars_format::fixed);
  }

  const ByteSink& sink_;
  std::string text_;
};

/// What one table of the file holds: a factor, a variable's unary, or their sum. -1 stands for neither.
struct Piece {
  int factor;
  int variable;
};

std::span<const int> scope_of(const Graph& graph, const Piece& piece) {
  return piece.factor >= 0 ? graph.factor(piece.factor).scope : std::span(&piece.variable, 1);
}

std::vector<double> table_of(const Graph& graph, const Piece& piece) {
  std::vector<double> table = piece.factor >= 0 ? graph.factor(piece.factor).to_table()
                                                : std::vector<double>(graph.num_labels(piece.variable), 0);
  if (piece.variable < 0) return table;
  const std::span<const double> unary = graph.unary(piece.variable);
  for (std::size_t i = 0; i < table.size(); ++i) table[i] += unary[i % unary.size()];
  return table;
}

std::vector<Piece> markov_pieces(const Graph& graph) {
  std::vector<Piece> pieces;
  pieces.reserve(graph.num_variables() + graph.num_factors());
  for (int v = 0; v < graph.num_variables(); ++v) pieces.push_back({-1, v});
  for (int f = 0; f < graph.num_factors(); ++f) pieces.push_back({f, -1});
  return pieces;
}

std::vector<Piece> bayes_pieces(const Graph& graph) {
  std::vector<Piece> pieces = markov_pieces(graph);
  pieces.resize(graph.num_variables());
  for (int f = 0; f < graph.num_factors(); ++f) {
    require(graph.factor(f).arity() > 0, "not a Bayesian network: factor ", f, " has no variable");
    Piece& piece = pieces[graph.factor(f).scope.back()];
    require(piece.factor < 0, "not a Bayesian network: variable ", piece.variable, " is last in two factors");
    piece.factor = f;
  }
  return pieces;
}

void check_bayes(const Graph& graph, const std::vector<Piece>& pieces) {
  std::vector<int> parents_left(pieces.size());
  std::vector<int> ready;
  for (const Piece& piece : pieces) {
    const std::vector<double> table = table_of(graph, piece);
    const std::size_t labels = graph.num_labels(piece.variable);
    for (std::size_t row = 0; row < table.size(); row += labels) {
      double sum = 0;
      for (std::size_t k = 0; k < labels; ++k) sum += std::exp(table[row + k]);
      require(std::abs(sum - 1) < 1e-3, "not a Bayesian network: a distribution of variable ", piece.variable,
              " sums to ", sum);
    }
    parents_left[piece.variable] = static_cast<int>(scope_of(graph, piece).size()) - 1;
    if (parents_left[piece.variable] == 0) ready.push_back(piece.variable);
  }
  for (std::size_t next = 0; next < ready.size(); ++next) {
    for (const Incidence incidence : graph.incidences(ready[next])) {
      const int child = graph.factor(incidence.factor).scope.back();
      if (child != ready[next] && --parents_left[child] == 0) ready.push_back(child);
    }
  }
  require(ready.size() == pieces.size(), "not a Bayesian network: a variable is its own ancestor");
}

}  // namespace

void write_uai(const Graph& graph, const ByteSink& sink, UaiType type) {
  auto entries = static_cast<double>(graph.unaries().size());
  for (int f = 0; f < graph.num_factors(); ++f) entries += graph.factor(f).table_size();
  require(entries <= kMaxUaiEntries, "as dense tables the graph has ", entries,
          " entries, but a UAI file holds at most ", kMaxUaiEntries);
  const bool bayes = type == UaiType::kBayes;
  const std::vector<Piece> pieces = bayes ? bayes_pieces(graph) : markov_pieces(graph);
  if (bayes) check_bayes(graph, pieces);

  Writer writer(sink);
  writer.put(bayes ? "BAYES\n" : "MARKOV\n");
  writer.list(graph.num_labels(), "\n");
  writer.number(pieces.size());
  writer.put("\n");
  for (const Piece& piece : pieces) writer.list(scope_of(graph, piece), " ");
  for (const Piece& piece : pieces) writer.table(table_of(graph, piece));
  writer.flush();
}

}  // namespace sceneparse
