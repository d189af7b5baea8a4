from ..other_answers import RIGHT

ANSWERS = {
    "who_holds_it": [
        ("holders = {101, 37}", RIGHT),
        ("holders = [69, 101]", "down M first"),
        ("holders = range(128)", "Find the lane"),
    ],
    "strip_of_b": [
        ([("(64, 32, 10)", "(64, 32)")], "one tile"),
        ([("(64, 0)", "(192, 32)")], "plays no part"),
    ],
    "warps_in_a_column": [
        ([("(4, 1, 1)", "4"), ("(64, 16, 16)", "(None, 16, None)")], RIGHT),
        ([("(4, 1, 1)", "(2, 2, 1)")], "along M"),
        ([("(64, 16, 16)", "(64, 32, 16)")], "larger than"),
        ([("(64, 16, 16)", "(64, 8, 32)")], "stay 16"),
    ],
    "shortest_gemm": [
        ([("gemm(mma,", "clear(rC); gemm(mma,")], "cleared only once"),
        (
            """
            %%cute
            template <class TA, class TB, class TC, class Mma>
            __global__ void shortest(TA A, TB B, TC C, Mma) {
              for (int i = threadIdx.x; i < 256; i += 32) {
                int m = 16 * blockIdx.x + i / 16, n = 16 * blockIdx.y + i % 16;
                float sum = 0;
                for (int k = 0; k < size<1>(A); ++k) sum += float(A(m, k)) * float(B(n, k));
                C(m, n) = sum;
              }
            }
            """,
            "no tensor core",
        ),
    ],
    "b_the_other_way": [
        ([("U16x8_LDSM_T", "U32x4_LDSM_N")], "transposing"),
        ([("U16x8_LDSM_T", "U16x4_LDSM_T")], "ldmatrix.x4"),
    ],
}
