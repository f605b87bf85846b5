"""Words in the tables' notes and messages that the report looks for.

Stored results have them too, so a change of wording needs a new format.
"""

NO_THEORY = "no exact value is given"
ONE_DOMINATES = "one replicate dominates"
ONLY_IN = "it exists only in"  # The language follows.
OTHER_MESSAGES = "(other messages)"
