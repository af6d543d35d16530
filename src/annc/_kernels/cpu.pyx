"""Finds the instruction sets that this machine can run. Built for the baseline only."""

from libc.stdint cimport uint32_t


cdef extern from "cpu.h":
    const char* COMPILER_NAME
    uint32_t read_subleaf(uint32_t leaf, uint32_t subleaf, int number)
    uint32_t read_xcr0()

cdef enum:
    EAX = 0
    EBX = 1
    ECX = 2


cdef uint32_t read_cpuid(uint32_t leaf, int number, uint32_t subleaf=0):
    return read_subleaf(leaf, subleaf, number)


cdef bint has_bits(uint32_t value, tuple bits):
    return all([value >> bit & 1 for bit in bits])


def compiler():
    return COMPILER_NAME.decode().strip()


def instruction_sets():
    """Their names, slowest first."""
    if not (
        read_cpuid(0, EAX) >= 7  # the highest leaf
        # SSE3, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX, F16C
        and has_bits(read_cpuid(1, ECX), (0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29))
        and has_bits(read_cpuid(7, EBX), (3, 5, 8))  # BMI1, AVX2, BMI2
        and has_bits(read_cpuid(0x80000001U, ECX), (0, 5))  # LAHF, LZCNT
        and has_bits(read_xcr0(), (1, 2))  # the system saves the 256-bit registers
    ):
        return ("baseline",)
    if not (
        has_bits(read_cpuid(7, EBX), (16, 17, 28, 30, 31))  # AVX-512 F, DQ, CD, BW, VL
        and has_bits(read_xcr0(), (5, 6, 7))  # and the 512-bit ones
    ):
        return ("baseline", "avx2")
    return ("baseline", "avx2", "avx512")


def has_fast_bfloat16():
    """AMD's AVX512-BF16 has twice the peak of float32. Intel's is no faster than float32."""
    return (
        "avx512" in instruction_sets() and read_cpuid(0, EBX) == 0x68747541  # "Auth", of its name
        and read_cpuid(7, EAX) >= 1 and has_bits(read_cpuid(7, EAX, 1), (5,))
    )
