"""A model of the GPU: memory, ordering, async copies, findings, costs and traces.

It knows addresses, threads and source lines. A `Workload` drives it with events.
"""
