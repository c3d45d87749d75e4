"""Validate each of a JSON list of arguments as AnsibleModule does, against a module's documentation."""

import json
import sys
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator


def spec_of(options: dict[str, Any]) -> dict[str, Any]:
    """Turn documented options into an argument spec."""
    return {
        name: {
            **{key: value for key, value in doc.items() if key not in ("description", "suboptions")},
            **({"options": spec_of(doc["suboptions"])} if "suboptions" in doc else {}),
        }
        for name, doc in options.items()
    }


def main() -> None:
    """Print the first error, or else the converted values, of each case."""
    doc, rules, cases = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
    validator = ArgumentSpecValidator(spec_of(doc["DOCUMENTATION"]["options"]), **rules)
    results = [validator.validate(case) for case in cases]
    json.dump([r.error_messages[0] if r.error_messages else r.validated_parameters for r in results], sys.stdout)


if __name__ == "__main__":
    main()
