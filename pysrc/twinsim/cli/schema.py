"""`twinsim schema`."""

import json


def schema() -> None:
    """Print the config's JSON Schema, for completion in editors.

    Save it beside the config:

    \b
    twinsim schema > schema.json

    Then make this the first line of config.yaml:

    \b
    # yaml-language-server: $schema=schema.json
    """
    from twinsim.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
