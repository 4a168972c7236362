// Loading a second instance of a shared library.
#pragma once

#ifdef _WIN32
#include "jitweld/detail/os/windows/library_copy.hpp"
#else
#include "jitweld/detail/os/posix/library_copy.hpp"
#endif
