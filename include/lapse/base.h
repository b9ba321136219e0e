// What the public headers need from the compiler. Include <lapse/lapse.h> instead.

#ifndef LAPSE_BASE_H
#define LAPSE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAPSE_VERSION "0.1.0"

/// 1, or 0 under LAPSE_DISABLE. Usable in #if.
#ifdef LAPSE_DISABLE
#define LAPSE_SUPPORTED 0
#else
#define LAPSE_SUPPORTED 1
#endif

#if defined(LAPSE_BUILD_SHARED) && defined(_WIN32)
#define LAPSE_API __declspec(dllexport)
#elif defined(LAPSE_BUILD_SHARED) && defined(__GNUC__)
#define LAPSE_API __attribute__((visibility("default")))
#else
#define LAPSE_API
#endif

// On Windows, a program that links the DLL defines LAPSE_SHARED. CMake does that for it.
#if defined(LAPSE_SHARED) && defined(_WIN32) && !defined(LAPSE_BUILD_SHARED)
#define LAPSE_DATA_API_ __declspec(dllimport)
#else
#define LAPSE_DATA_API_ LAPSE_API
#endif

// For hot paths: a call straight through the GOT saves a jump when the library is shared.
#if defined(__GNUC__) && !defined(__clang__) && defined(__ELF__)
#define LAPSE_FAST_API_ LAPSE_API __attribute__((noplt))
#else
#define LAPSE_FAST_API_ LAPSE_API
#endif

#ifdef __GNUC__
#define LAPSE_FORCE_ __attribute__((always_inline))
#define LAPSE_RARELY_(condition) __builtin_expect(condition, 0)
#define LAPSE_INLINE_ static inline __attribute__((always_inline, unused))
#define LAPSE_PEEK_(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#else
#define LAPSE_FORCE_
#define LAPSE_RARELY_(condition) (condition)
#define LAPSE_INLINE_ static inline
#define LAPSE_PEEK_(word) (*(word))
#endif

#ifdef __cplusplus
#define LAPSE_CAST_(type, value) static_cast<type>(value)
#define LAPSE_NULL_ nullptr
#else
#define LAPSE_CAST_(type, value) ((type)(value))
#define LAPSE_NULL_ NULL
#endif

#define LAPSE_PASTE_(a, b) a##b
#define LAPSE_JOIN_(a, b) LAPSE_PASTE_(a, b)
#ifdef __COUNTER__
#define LAPSE_UNIQUE_(prefix) LAPSE_JOIN_(prefix, __COUNTER__)
#else
#define LAPSE_UNIQUE_(prefix) LAPSE_JOIN_(prefix, __LINE__)
#endif

#endif
