// Prints what CuTe makes of a value, as lines "#field text" that compiler.py reads back.
#pragma once
#include <sys/wait.h>
#include <unistd.h>

// With these CuTe calls the driver's cuTensorMapEncodeTiled directly, and so reaches ours below.
#define __CUDACC_VER_MAJOR__ 13
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL

#include <cstdio>
#include <vector>
#include <cute/tensor.hpp>
#include <cute/atom/copy_traits_sm90_tma.hpp>
#include <cutlass/version.h>

using namespace cute;

inline void* const base = nullptr;  // only addresses are taken, so no memory is needed
constexpr int kMostListed = 256;

// The last descriptor: its shape, strides, box and swizzle in a row.
inline std::vector<long> descriptor;

// Refuses the two things that the driver's manual forbids and CuTe's own asserts let through.
extern "C" inline CUresult cuTensorMapEncodeTiled(
    CUtensorMap*, CUtensorMapDataType type, cuuint32_t rank, void*, const cuuint64_t* shape,
    const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t*, CUtensorMapInterleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  const int bytes_of_type[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
  long row = box[0] * bytes_of_type[type], swizzled_row = swizzle ? 16 << swizzle : 0;
  if (row % 16 != 0 || (swizzle && row > swizzled_row)) return CUDA_ERROR_INVALID_VALUE;
  descriptor.assign(shape, shape + rank);
  descriptor.insert(descriptor.end(), strides, strides + rank - 1);
  descriptor.insert(descriptor.end(), box, box + rank);
  descriptor.push_back(swizzled_row);
  return CUDA_SUCCESS;
}

template <class T>
long bit_address(T* pointer) { return 8 * reinterpret_cast<long>(pointer); }

template <class T>
long bit_address(subbyte_iterator<T> const& pointer) { return bit_address(pointer.ptr_) + pointer.idx_; }

template <class Pointer, class = typename Pointer::iterator>
long bit_address(Pointer const& pointer) { return bit_address(pointer.get()); }

template <class Value>
void list(Value const& value) {
  if constexpr (is_tuple<Value>::value) {
    for_each(flatten(value), [](auto leaf) { printf(" %ld", long(leaf)); });
  } else {
    printf(" %ld", long(value));
  }
}

template <class T>
constexpr bool has_coordinates = is_tuple<T>::value;

template <class Value>
void report(Value const& value) {
  if constexpr (is_tensor<Value>::value) {
    printf("\n#layout ");
    print(value.layout());
    if (size(value) > kMostListed) return;
    constexpr bool coordinates = has_coordinates<typename Value::value_type>;
    printf(coordinates ? "\n#coords " : "\n#offsets ");
    for (int i = 0; i < size(value); ++i) {
      if constexpr (coordinates || std::is_same_v<typename Value::reference, int>) {
        list(value(i));
      } else {
        auto first = value.data();
        long origin = is_rmem<Value>::value ? bit_address(first) : 0;
        long step = bit_address(first + 1) - bit_address(first);
        long bit = bit_address(first + int(value.layout()(i))) - origin;
        list((8 * get_swizzle_t<decltype(first)>{}(bit >> 3) + (bit & 7)) / step);
      }
    }
  } else {
    printf("\n#prints ");
    print(value);
    if (!descriptor.empty()) printf("\n#descriptor ");
    for (long number : descriptor) list(number);
    if constexpr (is_layout<Value>::value) {
      if constexpr (!has_coordinates<decltype(value(0))> && !is_scaled_basis<decltype(value(0))>::value) {
        if (size(value) > kMostListed) return;
        printf("\n#offsets ");
        for (int i = 0; i < size(value); ++i) list(value(i));
      }
    }
  }
}

// A case may divide by zero or fail an assert, so each runs in a process of its own.
inline void run(int number, void (*one_case)()) {
  printf("\n#case %d ", number);
  fflush(stdout);
  if (fork() == 0) {
    one_case();
    fflush(stdout);
    _exit(0);
  }
  int status;
  wait(&status);
  if (status != 0) printf("\n#crashes %d", status);
}
