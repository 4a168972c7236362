// The sanitizers' settings, for the test programs and for the command line that they start.

// The vendor's compilers leak, above all when a link fails. Their private copies are known by descriptor.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): LeakSanitizer's name
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libnvJitLink.so\nleak:libnvrtc.so\nleak:libnvptxcompiler_static\nleak:nvPTXCompiler\n"
         "leak:/proc/*/fd/\n";
}

// ThreadSanitizer sees the vendor's calls into libc, but not the atomic operations that order them.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): ThreadSanitizer's name
extern "C" const char* __tsan_default_suppressions() { return "race:libnvJitLink.so\nrace:/proc/*/fd/\n"; }

// Up to g++ 13, the leak check misreads a library's thread-local block that lies at certain addresses, and crashes.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): AddressSanitizer's name
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }
