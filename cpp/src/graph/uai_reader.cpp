#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <istream>
#include <numbers>

#include "graph/table_kernels.h"
#include "graph/tokens.h"
#include "sceneparse/graph/recognise.h"
#include "sceneparse/graph/uai.h"

namespace sceneparse {
namespace {

constexpr std::size_t kMaxArity = 1024;  // Only variables with one label let a table have more than 28.

UaiType read_type(Tokens& tokens) {
  const std::string_view word = tokens.next();
  const auto is = [&](std::string_view name) {
    return std::ranges::equal(word, name, {}, [](unsigned char c) { return std::toupper(c); });
  };
  if (!is("MARKOV") && !is("BAYES")) tokens.fail(word, "MARKOV or BAYES");
  return is("BAYES") ? UaiType::kBayes : UaiType::kMarkov;
}

/// NaN unless the whole text is a number that a double holds.
double parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = NAN;
  const char* end = text.data() + text.size();
  return std::from_chars(std::to_address(text.begin()), end, value).ptr == end ? value : NAN;
}

/// The logarithm of a positive number such as 1e-400, from its parts; NaN for anything else.
double parse_logarithm(std::string_view text) {
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  const std::string_view exponent = mark < text.size() ? text.substr(mark + 1) : "0";
  if (exponent.find_first_not_of("+-0123456789") != std::string_view::npos) return NAN;
  const double logarithm =
      std::log(parse_number(text.substr(0, mark))) + parse_number(exponent) * std::numbers::ln10;
  return std::isfinite(logarithm) && logarithm <= kMaxLogPotential ? logarithm : NAN;
}

}  // namespace

UaiModel::UaiModel(const ByteSource& source) {
  Tokens tokens(source);
  type_ = read_type(tokens);
  const std::size_t variables = tokens.integer(0, kMaxUaiLabels, "the number of variables");
  for (std::size_t v = 0, total = 0; v < variables; ++v) {
    num_labels_.push_back(static_cast<int>(tokens.integer(1, kMaxLabels, "the label count of variable ", v)));
    total += num_labels_.back();
    require(total <= kMaxUaiLabels, "the variables have more than ", kMaxUaiLabels,
            " labels in all, the limit");
  }

  const std::size_t factors = tokens.integer(0, kMaxUaiFactors, "the number of factors");
  for (std::size_t f = 0; f < factors; ++f) {
    const std::size_t arity =
        tokens.integer(0, std::min(variables, kMaxArity), "the scope size of factor ", f);
    std::size_t size = 1;
    for (std::size_t i = 0; i < arity; ++i) {
      const int variable = static_cast<int>(tokens.integer(0, variables - 1, "a variable of factor ", f));
      require(std::find(scopes_.end() - static_cast<int>(i), scopes_.end(), variable) == scopes_.end(),
              "variable ", variable, " is repeated in the scope of factor ", f);
      scopes_.push_back(variable);
      size *= num_labels_[variable];
      require(std::max(table_starts_.back() + size, scopes_.size()) <= kMaxUaiEntries, "by factor ", f,
              " the tables have more than ", kMaxUaiEntries, " entries in all, the limit");
    }
    scope_starts_.push_back(static_cast<int>(scopes_.size()));
    table_starts_.push_back(table_starts_.back() + size);
  }

  for (std::size_t f = 0; f < factors; ++f) {
    const std::size_t size = table_starts_[f + 1] - table_starts_[f];
    tokens.integer(size, size, "the table size of factor ", f);
    for (std::size_t i = 0; i < size; ++i) {
      const std::string_view token = tokens.next();
      double entry = parse_number(token);
      if (entry != 0 && !(entry > 0 && std::isnormal(entry))) [[unlikely]] {
        const double logarithm = parse_logarithm(token);
        if (std::isnan(logarithm))
          tokens.fail(token, "entry ", i, " of factor ", f, ", a finite number not below 0");
        extremes_.emplace_back(entries_.size(), logarithm);
        entry = 1;
      }
      entries_.push_back(entry);
    }
  }
  if (const std::string_view rest = tokens.next(); !rest.empty())
    tokens.fail(rest, "nothing after the last table");
}

GraphBuilder UaiModel::build() && {
  Buffer<double> logs = std::move(entries_);
  table_kernels().logarithms(logs.data(), logs.size());
  for (const auto& [place, logarithm] : extremes_) logs[place] = logarithm;

  GraphBuilder builder;
  builder.add_variables(num_labels_);
  const auto scopes = [&](std::size_t begin, std::size_t end) {
    return std::span(scopes_).subspan(scope_starts_[begin], scope_starts_[end] - scope_starts_[begin]);
  };
  const auto labels_of = [&](int variable) { return num_labels_[variable]; };
  const std::size_t factors = scope_starts_.size() - 1;
  for (std::size_t begin = 0, end = 1; begin < factors; begin = end++) {
    const std::span<const int> first = scopes(begin, begin + 1);
    if (first.empty()) {
      builder.add_constant(logs[table_starts_[begin]]);
      continue;
    }
    while (end < factors && std::ranges::equal(first, scopes(end, end + 1), {}, labels_of, labels_of)) ++end;
    add_recognised(builder, scopes(begin, end), static_cast<int>(first.size()),
                   std::span(logs).subspan(table_starts_[begin], table_starts_[end] - table_starts_[begin]),
                   type_ == UaiType::kBayes);
  }
  return builder;
}

Graph read_uai(std::istream& stream) {
  const ByteSource source = [&](std::span<char> buffer) {
    return static_cast<std::size_t>(stream.read(buffer.data(), std::ssize(buffer)).gcount());
  };
  return UaiModel(source).build().freeze();
}

std::vector<int> read_uai_evidence(const ByteSource& source, std::span<const int> num_labels) {
  Tokens tokens(source);
  std::vector<std::size_t> numbers;
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    numbers.push_back(tokens.integer_in(token, 0, kMaxUaiLabels, "a count, variable or label"));
    require(numbers.size() <= 4 * num_labels.size() + 2, "there are more observations than the model's ",
            num_labels.size(), " variables can take");
  }
  std::vector<int> labels(num_labels.size(), kUnlabelled);
  if (numbers.empty()) return labels;

  // The form "1 n ..." has an even count of numbers, and the form "n ..." an odd one.
  const std::size_t header = numbers.size() % 2 == 0 && numbers[0] == 1 ? 2 : 1;
  const std::size_t pairs = numbers[header - 1];
  require(numbers.size() == header + 2 * pairs, "expected ", pairs, " pairs of variable and label, but ",
          numbers.size() - header, " numbers follow (a file holds one set of observations)");
  for (std::size_t i = header; i < numbers.size(); i += 2) {
    const std::size_t variable = numbers[i];
    const int label = static_cast<int>(numbers[i + 1]);
    require(variable < labels.size(), "there is no variable ", variable, " in a model of ", labels.size(),
            " variables");
    require(label < num_labels[variable], "variable ", variable, " has labels 0 to ",
            num_labels[variable] - 1, ", but is observed as ", label);
    require(labels[variable] == kUnlabelled || labels[variable] == label, "variable ", variable,
            " is observed as both ", labels[variable], " and ", label);
    labels[variable] = label;
  }
  return labels;
}

}  // namespace sceneparse
