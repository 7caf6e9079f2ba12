#include "launch/deck/expression.hpp"

#include <fmt/format.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "launch/deck/text.hpp"

namespace rondo::deck {
namespace {

struct Token {
  enum Kind { number, name, function, symbol };
  Kind kind;
  /// As muparser spells it.
  std::string text;
};

/// Other ways to write an operator, from Fortran, Python and typeset text.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> operator_spellings{{
    {"**", "^"},
    {"\u00D7", "*"},  // multiplication sign
    {"\u2212", "-"},  // minus sign
    {"\u2013", "-"},  // en dash
}};

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::size_t skip(std::string_view text, std::size_t from, bool (*skipped)(char)) {
  return std::find_if_not(text.begin() + from, text.end(), skipped) - text.begin();
}

Token number_at_start(std::string_view text) {
  const std::size_t mark = skip(text, 0, [](char c) { return is_digit(c) || c == '.'; });
  std::string number(text.substr(0, mark));
  if (text.find_first_of("eEdD", mark) == mark) {
    const std::size_t digits = text.find_first_of("+-", mark) == mark + 1 ? mark + 2 : mark + 1;
    const std::size_t end = skip(text, digits, is_digit);
    if (end > digits) number.append("e").append(text, mark + 1, end - mark - 1);
  }
  return {Token::number, number};
}

Token token_at_start(std::string_view text) {
  if (is_digit(text[0]) || text[0] == '.') return number_at_start(text);
  if (is_word(text[0])) {
    const std::size_t end = skip(text, 0, is_word);
    return {trim(text.substr(end)).starts_with('(') ? Token::function : Token::name, std::string(text.substr(0, end))};
  }
  std::size_t length = is_one_of(text.substr(0, 2), {"<=", ">=", "==", "!=", "&&", "||"}) ? 2 : 1;
  if (!is_ascii(text[0])) length = skip(text, 0, [](char c) { return !is_ascii(c); });
  return {Token::symbol, std::string(text.substr(0, length))};
}

std::vector<Token> tokenize(std::string text) {
  for (const auto& [other, usual] : operator_spellings) replace_all(text, other, usual);
  std::vector<Token> tokens;
  for (std::string_view rest = trim(text); !rest.empty(); rest = trim(rest.substr(tokens.back().text.size()))) {
    tokens.push_back(token_at_start(rest));
  }
  return tokens;
}

void check_symbols(const Entry& entry, std::span<const Token> tokens) {
  for (const auto& [kind, text] : tokens) {
    if (kind != Token::symbol) continue;
    // muparser would assign to the variable on its left.
    if (text == "=") entry.refuse("= cannot stand in an expression; compare with ==, and give each key its own line");
    if (is_one_of(text, {";", "!", "%"})) entry.refuse(fmt::format("unexpected '{}'; a comment starts with #", text));
    if (text.find_first_not_of("+-*/^()<>=!&|?:,") != std::string::npos) {
      entry.refuse(fmt::format("'{}' cannot stand in an expression", text));
    }
  }
}

void check_operators_between_operands(const Entry& entry, std::span<const Token> tokens) {
  const auto touch = [](const Token& left, const Token& right) {
    return (left.kind == Token::number || left.kind == Token::name || left.text == ")") &&
           (right.kind != Token::symbol || right.text == "(");
  };
  const auto left = std::ranges::adjacent_find(tokens, touch);
  if (left == tokens.end()) return;
  entry.refuse(fmt::format("expected one number, but no operator joins '{}' and '{}'{}", left[0].text, left[1].text,
                           left[1].kind == Token::name ? "; multiply with *, and leave units out" : ""));
}

/// muparser reads "1,5" as two results and returns the last, and "0 < x < 1" as "(0 < x) < 1".
void check_commas_and_comparisons(const Entry& entry, std::span<const Token> tokens) {
  struct Bracket {
    bool holds_arguments = false;
    bool has_comparison = false;
  };
  std::vector<Bracket> open(1);
  bool after_function = false;
  for (const auto& [kind, text] : tokens) {
    if (text == "(") open.push_back({.holds_arguments = after_function});
    if (text == ")" && open.size() > 1) open.pop_back();
    if (text == "," && !open.back().holds_arguments) {
      entry.refuse("expected one number, without a decimal comma or thousands separator: write 0.5 and 1000");
    }
    if (is_one_of(text, {",", "&&", "||", "?", ":"})) open.back().has_comparison = false;
    if (is_one_of(text, {"<", ">", "<=", ">=", "==", "!="}) && std::exchange(open.back().has_comparison, true)) {
      entry.refuse("comparisons do not chain; write a < x && x < b");
    }
    after_function = kind == Token::function;
  }
  if (open.size() > 1) entry.refuse("a bracket is not closed");
}

/// Between a function's brackets a comma separates arguments, so max(1,000, x) would be max(1, 0, x).
void check_leading_zeros(const Entry& entry, std::span<const Token> tokens) {
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    const std::string& after = tokens[i].text;
    if (tokens[i - 2].kind != Token::number || tokens[i - 1].text != "," || after[0] != '0' || !is_digit(after[1]))
      continue;
    entry.refuse(
        fmt::format("{},{} may be two arguments, or one number with a thousands separator or a decimal comma; write "
                    "numbers without leading zeros or separators, and decimals with a point",
                    tokens[i - 2].text, after));
  }
}

/// `advice` is for a name that is like none of those known.
template <class Map>
[[noreturn]] void refuse_unknown(const Entry& entry, std::string_view what, const std::string& name, const Map& known,
                                 std::string_view advice) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& definition : known) names.push_back(definition.first);
  const std::string best = nearest(name, names);
  if (2 * edit_distance(lower_case(name), lower_case(best)) > name.size())
    entry.refuse(fmt::format("unknown {} {}; {}", what, name, advice));
  entry.refuse(fmt::format("unknown {} {}; the nearest is {}{}", what, name, best,
                           lower_case(best) == lower_case(name) ? " (letter case matters in expressions)" : ""));
}

[[noreturn]] void refuse_name(const Entry& entry, const std::string& name, Constants known) {
  if (name == "e") entry.refuse("unknown name e; the elementary charge is q_e, and Euler's number is exp(1)");
  for (const std::string_view variable : variable_names) known.emplace(variable, 0);
  refuse_unknown(entry, "name", name, known,
                 "write a number in digits, or define the name under [constants] in a deck");
}

void define_functions(mu::Parser& parser) {
  using Function = double (*)(double);
  parser.DefineFun("floor", static_cast<Function>(std::floor));
  parser.DefineFun("ceil", static_cast<Function>(std::ceil));
  parser.DefineFun("erf", static_cast<Function>(std::erf));
}

/// The bytecode knows a function only by its address. The two that have no name are the signs, and + gives "".
std::string function_name(const mu::Parser& parser, const mu::generic_callable_type& function) {
  for (const auto& [name, callback] : parser.GetFunDef()) {
    if (callback.GetAddr() == reinterpret_cast<void*>(function._pRawFun)) return name;
  }
  return function.call_fun<1>(1.0) < 0 ? "negate" : "";
}

}  // namespace

Expression::Expression(const Entry& entry, const Constants& constants) : parser_(std::make_unique<mu::Parser>()) {
  const std::vector<Token> tokens = tokenize(entry.value);
  check_symbols(entry, tokens);
  check_commas_and_comparisons(entry, tokens);
  if (!entry.is_stored) check_leading_zeros(entry, tokens);
  check_operators_between_operands(entry, tokens);

  try {
    define_functions(*parser_);
    std::string formula;
    for (const auto& [kind, text] : tokens) {
      // muparser knows a function only if its bracket follows at once.
      formula += kind == Token::function ? text : text + ' ';
      // Its optimiser truncates constant operands of these to int, which makes 0.5 && 1 false.
      if (is_one_of(text, {"&&", "||"})) parser_->EnableOptimizer(false);
      if (kind == Token::function && !parser_->GetFunDef().contains(text)) {
        if (constants.contains(text)) entry.refuse(fmt::format("{} is not a function; multiply with *", text));
        refuse_unknown(entry, "function", text, parser_->GetFunDef(), "docs/decks.md lists the functions");
      }
      if (kind != Token::name) continue;

      if (const auto* const variable = std::ranges::find(variable_names, text); variable != variable_names.end()) {
        parser_->DefineVar(text, &variables_[variable - variable_names.begin()]);
        uses_variables_ = true;
      } else if (const auto constant = constants.find(text); constant != constants.end()) {
        parser_->DefineConst(text, constant->second);
      } else {
        refuse_name(entry, text, constants);
      }
    }
    parser_->SetExpr(formula);
    parser_->Eval();  // muparser compiles, and so finds faults, on first use
  } catch (const mu::ParserError& error) {
    // Its positions count from the start of a formula that the user has not seen.
    entry.refuse("not a valid expression: " + error.GetMsg().substr(0, error.GetMsg().find(" at ")));
  }
}

Expression::~Expression() = default;

double Expression::operator()(const Variables& variables) {
  variables_ = variables;
  return parser_->Eval();
}

std::vector<Term> Expression::postfix() const {
  std::vector<Term> terms;
  const auto apply_with = [&](std::string_view name, double number) {
    terms.insert(terms.end(), {{.number = number}, {std::string(name), 2}});
  };
  for (const mu::SToken* token = parser_->GetByteCode().GetBase(); token->Cmd != mu::cmEND; ++token) {
    const mu::ECmdCode code = token->Cmd;
    const bool is_power = code == mu::cmVARPOW2 || code == mu::cmVARPOW3 || code == mu::cmVARPOW4;
    if (is_power || code == mu::cmVAR || code == mu::cmVARMUL) {
      terms.push_back({.variable = static_cast<int>(token->Val.ptr - variables_.data())});
    }
    if (is_power) apply_with(repeated_product, 2 + code - mu::cmVARPOW2);
    if (code == mu::cmVARMUL) {
      apply_with("*", token->Val.data);
      apply_with("+", token->Val.data2);
    }
    if (code == mu::cmVAL) terms.push_back({.number = token->Val.data2});
    if (code <= mu::cmLOR) terms.push_back({parser_->GetOprtDef()[code], 2});
    // The jumps of a conditional are left out: both branches are computed, and one is chosen at the end.
    if (code == mu::cmENDIF) terms.push_back({"?:", 3});
    const std::string function = code == mu::cmFUNC ? function_name(*parser_, token->Fun.cb) : "";
    if (!function.empty()) terms.push_back({function, std::abs(token->Fun.argc)});
  }
  return terms;
}

std::vector<std::string> names_in(std::string_view text) {
  std::vector<std::string> names;
  for (Token& token : tokenize(std::string(text))) {
    if (token.kind == Token::name) names.push_back(std::move(token.text));
  }
  return names;
}

}  // namespace rondo::deck
