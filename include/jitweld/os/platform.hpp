// The platform's primitives. Each folder defines the same names.
#pragma once

#include "jitweld/os/demangle.hpp"

#ifdef _WIN32
#include "jitweld/os/windows/file.hpp"
#include "jitweld/os/windows/library.hpp"
#include "jitweld/os/windows/locale.hpp"
#include "jitweld/os/windows/process.hpp"
#include "jitweld/os/windows/system.hpp"
#include "jitweld/os/windows/thread.hpp"
#else
#include "jitweld/os/posix/file.hpp"
#include "jitweld/os/posix/library.hpp"
#include "jitweld/os/posix/locale.hpp"
#include "jitweld/os/posix/process.hpp"
#include "jitweld/os/posix/system.hpp"
#include "jitweld/os/posix/thread.hpp"
#endif
