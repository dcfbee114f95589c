"""The derivatives of each Spec. They are calls themselves, and so differentiable in turn."""

from typing import Any

from edgewise._call import Call
from edgewise._messages import Propagate
from edgewise._torch.rules.base import Rules
from edgewise._torch.rules.messages import PropagateRules

RULES: dict[Any, Rules] = {Propagate: PropagateRules()}


def rules_for(call: Call) -> Rules:
    return RULES[type(call.spec)]
