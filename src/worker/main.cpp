// jitweld-worker: it makes the calls into NVRTC and nvJitLink for the program that started it.
#include <cstdio>
#include <jitweld/worker.hpp>

int main(int argc, char** argv) {
  jitweld::serve_if_worker(argc, argv);
  std::fputs("jitweld-worker is started by jitweld. Put it beside your program, or name it in JITWELD_WORKER.\n",
             stderr);
  return 2;
}
