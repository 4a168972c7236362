// basic_linker and first_of, with no policy. Include the header of each one that the linker names, from backend/,
// probe/ and code/. The file and the program then hold nothing for the others.
#pragma once

#include "jitweld/policy/basic_linker.hpp"
