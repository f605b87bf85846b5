"""What the rules run: `python -m twinsim.workflow.jobs NAME` calls `run` in the module NAME.

Each of these reads its rule's inputs, calls its stage, and writes its rule's outputs. What `run`
returns goes to the output `made`, for later jobs to read.
"""
