// The platform's primitives. Each folder defines the same names.
#pragma once

#include "jitweld/os/posix/file.hpp"
#include "jitweld/os/posix/library.hpp"
#include "jitweld/os/posix/process.hpp"
#include "jitweld/os/posix/system.hpp"
#include "jitweld/os/posix/thread.hpp"
