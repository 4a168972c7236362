// The engine, compiled once for the users of compiled.hpp.
#include "jitweld/implementation.hpp"
