"""Further answers to the exercises of lesson 19."""

ANSWERS = {
    "byte_count": [([(" * 2", "")], "counts bytes"), ([(" + 32 * 64", "")], "same barrier")],
    "parities": [([("(lap + 1) % 2", "lap % 2")], "previous lap")],
    "two_loads": [([("sizeof(smem_a) + sizeof(smem_b)", "2 * sizeof(smem_a)")], "3,072")],
    "deeper_pipeline": [([("Stages = 3", "Stages = 1")], "1 of the stages")],
}
