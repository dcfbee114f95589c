"""The derivatives of each Spec. They are calls themselves, and so differentiable in turn."""

from typing import Any

from edgewise._call import Call
from edgewise._matmul import Multiply
from edgewise._messages import Propagate, Summarize
from edgewise._torch.rules.base import Rules
from edgewise._torch.rules.matmul import MultiplyRules
from edgewise._torch.rules.messages import PropagateRules
from edgewise._torch.rules.statistics import SummarizeRules

RULES: dict[Any, Rules] = {
    Propagate: PropagateRules(),
    Summarize: SummarizeRules(),
    Multiply: MultiplyRules(),
}


def rules_for(call: Call) -> Rules:
    return RULES[type(call.spec)]
