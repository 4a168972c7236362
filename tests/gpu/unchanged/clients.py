"""Python programs that must work under jitweld run: python3 clients.py NAME [PTX_ISA]."""

import ctypes
import sys


def store_ptx(isa: str, value: int) -> str:
    return f""".version {isa}\n.target sm_75\n.address_size 64
.visible .entry store(.param .u64 out) {{ .reg .b64 %p; ld.param.u64 %p, [out]; st.u32 [%p], {value}; ret; }}\n"""


def torch_eager() -> None:
    import torch

    x = torch.randn(256, 256, device="cuda")
    assert torch.allclose((x @ x).softmax(0).cpu(), (x.cpu() @ x.cpu()).softmax(0), atol=1e-3)


def torch_compile() -> None:
    import torch

    x = torch.randn(4096, device="cuda")
    assert torch.allclose(torch.compile(lambda v: (v.sin() * 2).sum())(x), (x.sin() * 2).sum(), atol=1e-2)


def jax_jit() -> None:
    import jax

    assert jax.default_backend() == "gpu"
    assert jax.jit(lambda v: (v * v).sum())(jax.numpy.arange(100)) == 328350


def cupy_ptx(isa: str) -> None:
    import tempfile

    import cupy

    out = cupy.zeros(1, dtype="int32")
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(store_ptx(isa, 42))
        file.flush()
        cupy.RawModule(path=file.name).get_function("store")((1,), (1,), (out,))
    assert int((out * 2).sum()) == 84


def driver_calls(isa: str) -> None:
    """Every loader and the linker, each with a launch."""
    import tempfile

    driver = ctypes.CDLL("libcuda.so")
    context, memory, handle, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t()
    out = ctypes.byref(handle)

    def call(name: str, *arguments: object) -> None:
        status = getattr(driver, name)(*arguments)
        assert status == 0, f"{name} gave error {status}"

    def stored(finder: str) -> int:
        kernel, value = ctypes.c_void_p(), ctypes.c_int()
        call(finder, ctypes.byref(kernel), handle, b"store")
        call("cuMemsetD32_v2", memory, 0, ctypes.c_size_t(1))
        call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, ctypes.byref(ctypes.pointer(memory)), None)
        call("cuMemcpyDtoH_v2", ctypes.byref(value), memory, ctypes.c_size_t(4))
        return value.value

    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(4))
    ptx = store_ptx(isa, 42).encode()
    log = ctypes.create_string_buffer(4096)
    info_log, info_log_size, verbose = 3, 4, 12
    names = (ctypes.c_int * 3)(info_log, info_log_size, verbose)
    values = (ctypes.c_void_p * 3)(ctypes.addressof(log), len(log), 1)
    no_options = (None, None, 0) * 2
    with tempfile.NamedTemporaryFile() as file:
        file.write(ptx)
        file.flush()
        for name, *arguments in (
            ("cuModuleLoad", file.name.encode()),
            ("cuModuleLoadData", ptx),
            ("cuModuleLoadDataEx", ptx, 3, names, values),
            ("cuLibraryLoadData", ptx, *no_options),
            ("cuLibraryLoadFromFile", file.name.encode(), *no_options),
        ):
            call(name, out, *arguments)
            assert stored("cuModuleGetFunction" if "Module" in name else "cuLibraryGetKernel") == 42
    assert b"registers" in log.value

    state, cubin = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuLinkCreate_v2", 0, None, None, ctypes.byref(state))
    for text in (b".version 7.0\n.target sm_75\n.address_size 64\n.visible .global .u32 other;\n", ptx):
        call("cuLinkAddData_v2", state, 1, text, ctypes.c_size_t(len(text) + 1), b"unit", 0, None, None)
    call("cuLinkComplete", state, ctypes.byref(cubin), ctypes.byref(size))
    call("cuModuleLoadData", out, cubin)
    call("cuLinkDestroy", state)
    assert stored("cuModuleGetFunction") == 42


globals()[sys.argv[1]](*sys.argv[2:])
print("right")
