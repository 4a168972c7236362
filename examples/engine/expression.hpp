// A column expression such as a * b + sqrt(c): parsed, evaluated on the CPU, and written as CUDA source.
#pragma once

#include <array>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <jitweld/compiled.hpp>
#include <string>
#include <vector>

namespace engine {

using row = std::array<double, 3>;  // the columns a, b and c

struct expression {
  char operation = 'n';  // + - * /, m for negation, s for sqrt, a to c for a column, n for a number
  double number = 0;
  std::vector<expression> operands;

  double evaluate(const row& values) const {
    const auto operand = [&](std::size_t i) { return operands[i].evaluate(values); };
    switch (operation) {
      case '+':
        return operand(0) + operand(1);
      case '-':
        return operand(0) - operand(1);
      case '*':
        return operand(0) * operand(1);
      case '/':
        return operand(0) / operand(1);
      case 'm':
        return -operand(0);
      case 's':
        return operand(0) < 0 ? 0 : std::sqrt(operand(0));
      case 'n':
        return number;
      default:
        return values.at(static_cast<std::size_t>(operation - 'a'));
    }
  }

  // Written from the tree, so that none of the user's text reaches the compiler.
  std::string source() const {
    if (operands.size() == 2) return "(" + operands[0].source() + ' ' + operation + ' ' + operands[1].source() + ")";
    if (operands.size() == 1) return (operation == 's' ? "checked_sqrt(" : "(-") + operands[0].source() + ")";
    if (operation != 'n') return {operation};
    char text[32];
    std::snprintf(text, sizeof text, "%a", number);
    return text;
  }
};

class parser {
 public:
  static jitweld::result<expression> parse(const std::string& text) {
    if (text.size() > 1000)
      return jitweld::error(jitweld::error_kind::limit_exceeded,
                            "the expression is over 1000 characters long. Shorten it.");
    parser reader(text);
    expression whole = reader.chain("+-");
    if (!reader.failed_ && reader.at_ == text.size()) return whole;
    return jitweld::error(jitweld::error_kind::bad_input,
                          "'" + text + "' is not understood at character " + std::to_string(reader.at_ + 1) +
                              ". Use a, b, c, numbers, + - * /, sqrt() and parentheses.");
  }

 private:
  explicit parser(const std::string& text) : text_(text) {}

  // The next character if it is one of these, or else 0.
  char accept(std::string_view any_of) {
    while (at_ < text_.size() && text_[at_] == ' ') ++at_;
    return !failed_ && at_ < text_.size() && any_of.find(text_[at_]) != std::string_view::npos ? text_[at_++] : '\0';
  }

  expression chain(std::string_view operations) {
    const auto next = [&] { return operations == "+-" ? chain("*/") : factor(); };
    expression left = next();
    while (const char operation = accept(operations)) left = {operation, 0, {left, next()}};
    return left;
  }

  expression factor() {
    if (accept("-") != 0) return {'m', 0, {factor()}};
    if (const char column = accept("abc")) return {column, 0, {}};
    const bool is_root = text_.compare(at_, 5, "sqrt(") == 0;
    if (is_root) at_ += 4;
    if (accept("(") != 0) {
      expression inner = chain("+-");
      if (accept(")") == 0) failed_ = true;
      return is_root ? expression{'s', 0, {inner}} : inner;
    }
    char* end = nullptr;
    const double number = std::strtod(text_.c_str() + at_, &end);
    failed_ = failed_ || end == text_.c_str() + at_ || !std::isfinite(number);
    if (!failed_) at_ = static_cast<std::size_t>(end - text_.c_str());
    return {'n', number, {}};
  }

  const std::string& text_;
  std::size_t at_ = 0;
  bool failed_ = false;
};

}  // namespace engine
