// What the samples in the docs may take for granted.
#pragma once

#include <cstdio>
#include <jitweld/backend/ptxcompiler.hpp>
#include <jitweld/jitweld.hpp>
#include <jitweld/or_throw.hpp>
#include <jitweld/vendor/static_nvjitlink.hpp>

namespace jw = jitweld;

extern std::string text;
extern std::string source;
extern std::vector<char> binary;
extern const jw::linker linker;
extern const jw::linked_image image;
jw::result<void> init_heap(const jw::loaded_module& loaded);
void free_heap(const jw::loaded_module& loaded);
void post_to_my_pool(std::function<void()> task);
