#include "launch/deck/expression.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <muParser.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <rondo/error.hpp>

#include "launch/deck/functions.hpp"
#include "launch/deck/syntax.hpp"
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

bool ends_operand(const Token& token) {
  return token.kind == Token::number || token.kind == Token::name || token.text == ")";
}

/// `and` and `or` are operators only after an operand, where no name can stand, so constants may have these names.
std::vector<Token> tokenize(std::string text) {
  for (const auto& [other, usual] : operator_spellings) replace_all(text, other, usual);
  std::vector<Token> tokens;
  for (std::string_view rest = trim(text); !rest.empty();) {
    Token token = token_at_start(rest);
    rest = trim(rest.substr(token.text.size()));
    if (!tokens.empty() && ends_operand(tokens.back()) && is_one_of(token.text, {"and", "or"})) {
      token = {Token::symbol, token.text == "and" ? "&&" : "||"};
    }
    tokens.push_back(std::move(token));
  }
  return tokens;
}

/// Appends the tokens, with the text of each constant that is a profile in place of its name.
void write_out(const Entry& entry, std::span<const Token> tokens, const ProfileConstants& profiles,
               std::vector<Token>& written) {
  for (const Token& token : tokens) {
    if (written.size() >= max_value_bytes) {
      entry.refuse(
          fmt::format("with its constants written out, it has over {} names, numbers and signs", max_value_bytes));
    }
    const auto profile = token.kind == Token::name ? profiles.find(token.text) : profiles.end();
    if (profile == profiles.end()) {
      written.push_back(token);
      continue;
    }
    written.push_back({Token::symbol, "("});
    write_out(entry, tokenize(profile->second), profiles, written);
    written.push_back({Token::symbol, ")"});
  }
}

void check_symbols(const Entry& entry, std::span<const Token> tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto& [kind, text] = tokens[i];
    if (kind != Token::symbol) continue;
    // muparser would assign to the variable on its left.
    if (text == "=") entry.refuse("= cannot stand in an expression; compare with ==, and give each key its own line");
    if (text == "%") entry.refuse("unexpected '%'; a comment starts with #, and a remainder is mod(a, b)");
    if (text == ";" || (text == "!" && i > 0 && ends_operand(tokens[i - 1]))) {
      entry.refuse(fmt::format("unexpected '{}'; a comment starts with #", text));
    }
    if (text.find_first_not_of("+-*/^()<>=!&|?:,") != std::string::npos) {
      entry.refuse(fmt::format("'{}' cannot stand in an expression", text));
    }
  }
}

void check_operators_between_operands(const Entry& entry, std::span<const Token> tokens) {
  const auto touch = [](const Token& left, const Token& right) {
    return ends_operand(left) && (right.kind != Token::symbol || right.text == "(");
  };
  const auto left = std::ranges::adjacent_find(tokens, touch);
  if (left == tokens.end()) return;
  if (left->text == "not") entry.refuse("write ! for not, as in !(x < 1)");
  entry.refuse(fmt::format("expected one number, but no operator joins '{}' and '{}'{}", left[0].text, left[1].text,
                           left[1].kind == Token::name ? "; multiply with *, and leave units out" : ""));
}

/// muparser reads "1,5" as two results and returns the last, "0 < x < 1" as "(0 < x) < 1", and "!x < 1" as "(!x) < 1".
void check_commas_and_comparisons(const Entry& entry, std::span<const Token> tokens) {
  struct Bracket {
    bool holds_arguments = false;
    bool has_comparison = false;
    bool has_negation = false;
  };
  std::vector<Bracket> open(1);
  bool after_function = false;
  for (const auto& [kind, text] : tokens) {
    if (text == "(") open.push_back({.holds_arguments = after_function});
    if (text == ")" && open.size() > 1) open.pop_back();
    if (text == "," && !open.back().holds_arguments) {
      entry.refuse("expected one number, without a decimal comma or thousands separator: write 0.5 and 1000");
    }
    if (is_one_of(text, {",", "&&", "||", "?", ":"})) open.back() = {.holds_arguments = open.back().holds_arguments};
    if (text == "!") open.back().has_negation = true;
    if (is_one_of(text, {"<", ">", "<=", ">=", "==", "!="})) {
      if (open.back().has_negation) entry.refuse("! before a comparison needs brackets: write !(a < b) or (!a) < b");
      if (std::exchange(open.back().has_comparison, true))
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

template <class Map>
void append_keys(const Map& map, std::vector<std::string>& names) {
  for (const auto& item : map) names.push_back(item.first);
}

/// `advice` is for a name that is like none of those known.
[[noreturn]] void refuse_unknown(const Entry& entry, std::string_view what, const std::string& name,
                                 std::span<const std::string> known, std::string_view advice) {
  const std::string best = nearest(name, known);
  if (best.empty()) entry.refuse(fmt::format("unknown {} {}; {}", what, name, advice));
  entry.refuse(fmt::format("unknown {} {}; the nearest is {}{}", what, name, best,
                           lower_case(best) == lower_case(name) ? " (letter case matters in expressions)" : ""));
}

[[noreturn]] void refuse_name(const Entry& entry, const std::string& name, const Constants& constants,
                              const ProfileConstants& profiles, std::span<const std::string> variables) {
  if (name == "e") entry.refuse("unknown name e; the elementary charge is q_e, and Euler's number is exp(1)");
  std::vector<std::string> known(variables.begin(), variables.end());
  append_keys(constants, known);
  append_keys(profiles, known);
  if (is_one_of(name, {"px", "py", "pz"}) && std::ranges::count(variables, "uz") > 0) {
    entry.refuse(fmt::format("unknown name {0}; the momentum is the mass times u{1}, as in m_e * u{1}", name, name[1]));
  }
  // A name of one letter is one slip from any of two that has it, and means something else.
  std::erase_if(known, [&](const std::string& other) { return other.size() == 1 && name.size() > 1; });
  refuse_unknown(entry, "name", name, known,
                 variables.size() > variable_names.size()
                     ? fmt::format("this key knows {} and the [constants]", fmt::join(variables, ", "))
                     : "write a number in digits, or define the name under [constants] in a deck");
}

[[noreturn]] void refuse_function(const Entry& entry, const std::string& name, bool is_constant,
                                  const mu::Parser& parser) {
  if (is_constant) entry.refuse(fmt::format("{} is not a function; multiply with *", name));
  if (name == "not") entry.refuse("write ! for not, as in !(x < 1)");
  std::vector<std::string> known;
  append_keys(parser.GetFunDef(), known);
  refuse_unknown(entry, "function", name, known, "docs/decks.md lists the functions");
}

template <Bessel Kind>
double checked_bessel(double order, double x) {
  if (is_bessel_order(order)) return bessel(Kind, order, x);
  throw mu::ParserError(fmt::format("a Bessel function takes its order first, a whole number from -{0} to {0}, not {1}",
                                    highest_bessel_order, order));
}

double length_of(const double* components, int count) {
  if (count < 2) throw mu::ParserError(std::string("hypot takes two arguments or more"));
  double length = components[0];
  for (int i = 1; i < count; ++i) length = std::hypot(length, components[i]);
  return length;
}

double logical_not(double value) { return value == 0 ? 1 : 0; }
double chosen(double condition, double if_true, double if_false) { return condition == 0 ? if_false : if_true; }

void define_functions(mu::Parser& parser) {
  using Function = double (*)(double);
  parser.DefineFun("floor", static_cast<Function>(std::floor));
  parser.DefineFun("ceil", static_cast<Function>(std::ceil));
  parser.DefineFun("erf", static_cast<Function>(std::erf));
  parser.DefineFun("pow", static_cast<double (*)(double, double)>(std::pow));
  parser.DefineFun("if", chosen);
  parser.DefineFun("mod", modulo);
  parser.DefineFun("hypot", length_of);
  parser.DefineFun("bessel_j", checked_bessel<Bessel::j>);
  parser.DefineFun("bessel_y", checked_bessel<Bessel::y>);
  parser.DefineFun("bessel_i", checked_bessel<Bessel::i>);
  parser.DefineFun("bessel_k", checked_bessel<Bessel::k>);
  parser.DefineInfixOprt("!", logical_not);
}

/// The bytecode knows a function only by its address. Those that have no name are ! and the signs, and + gives "".
std::string function_name(const mu::Parser& parser, const mu::generic_callable_type& function) {
  for (const auto& [name, callback] : parser.GetFunDef()) {
    if (callback.GetAddr() == reinterpret_cast<void*>(function._pRawFun)) {
      return name == "pow" ? "^" : name == "if" ? "?:" : name;
    }
  }
  if (reinterpret_cast<void*>(function._pRawFun) == reinterpret_cast<void*>(logical_not)) return "!";
  return function.call_fun<1>(1.0) < 0 ? "negate" : "";
}

}  // namespace

Expression::Expression(const Entry& entry, const Constants& constants, const ProfileConstants& profiles,
                       std::span<const std::string> extra_variables)
    : parser_(std::make_unique<mu::Parser>()) {
  if (extra_variables.size() > most_extra_variables) {
    throw Error(fmt::format("the key {} has over {} extra variables", entry.key, most_extra_variables));
  }
  const std::vector<Token> own = tokenize(entry.value);
  check_symbols(entry, own);
  check_commas_and_comparisons(entry, own);
  if (!entry.is_stored) check_leading_zeros(entry, own);
  check_operators_between_operands(entry, own);
  std::vector<Token> tokens;
  write_out(entry, own, profiles, tokens);
  std::vector<std::string> variables(variable_names.begin(), variable_names.end());
  variables.insert(variables.end(), extra_variables.begin(), extra_variables.end());

  try {
    define_functions(*parser_);
    std::string formula;
    for (const auto& [kind, text] : tokens) {
      // muparser knows a function only if its bracket follows at once.
      formula += kind == Token::function ? text : text + ' ';
      // Its optimiser truncates constant operands of these to int, which makes 0.5 && 1 false.
      if (is_one_of(text, {"&&", "||"})) parser_->EnableOptimizer(false);
      if (kind == Token::function && !parser_->GetFunDef().contains(text)) {
        refuse_function(entry, text, constants.contains(text) || profiles.contains(text), *parser_);
      }
      if (kind != Token::name) continue;

      if (const auto constant = constants.find(text); constant != constants.end()) {
        parser_->DefineConst(text, constant->second);
      } else if (const auto variable = std::ranges::find(variables, text); variable != variables.end()) {
        parser_->DefineVar(text, &variables_[variable - variables.begin()]);
        uses_variables_ = true;
      } else {
        refuse_name(entry, text, constants, profiles, variables);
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
  try {
    return parser_->Eval();
  } catch (const mu::ParserError&) {
    // An order of a Bessel function that varies has left the whole numbers.
    return NAN;
  }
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
