// jitweld/conformance.hpp for doctest. Call these from a test case:
//
//   jitweld_conformance::check_backend<my_backend>();
//   jitweld_conformance::check_probe(my_probe{});
#pragma once

#include <doctest/doctest.h>

#include <jitweld/conformance.hpp>
#include <string>
#include <vector>

namespace jitweld_conformance {

namespace jw = jitweld;

inline void expect_none(const std::vector<jw::conformance::failure>& failures) {
  std::string all;
  for (const jw::conformance::failure& one : failures) all += one.check + ": " + one.message + "\n";
  CHECK_MESSAGE(failures.empty(), all);
}

template <class Backend>
void check_backend(const Backend& backend = {}, const jw::toolchain& tools = {}) {
  expect_none(jw::conformance::check_backend(backend, tools));
}

template <class Probe>
void check_probe(const Probe& probe) {
  expect_none(jw::conformance::check_probe(probe));
}

}  // namespace jitweld_conformance
