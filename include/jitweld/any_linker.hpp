// any_linker, with inputs, options and images. It holds no engine: make the value in one file, and use it anywhere.
#pragma once

#include "jitweld/api/any_linker.hpp"
