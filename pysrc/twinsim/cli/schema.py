"""`twinsim schema`."""

import json


def schema() -> None:
    """Print the config's JSON Schema, for completion in editors.

    \b
    twinsim schema > schema.json
    and start config.yaml with:  # yaml-language-server: $schema=schema.json
    """
    from twinsim.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
