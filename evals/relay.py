"""Carries the spans recorded on a worker back to the run."""

from dataclasses import dataclass, field, replace

import orjson

from agentsf.core.storage import to_json
from agentsf.runs.trace import Recorder, Span


@dataclass
class Relay:
    """A recorder that can be pickled, as it keeps inputs and outputs as plain JSON values."""

    spans: dict[int, Span] = field(default_factory=dict)

    def record(self, span: Span) -> None:
        inputs, outputs = orjson.loads(to_json([span.inputs, span.outputs]))
        self.spans[span.id] = replace(span, inputs=inputs, outputs=outputs)

    def replay(self, run: Recorder) -> None:
        """Enter the spans in a run, under ids of this process's own."""
        ids: dict[int | None, int] = {}
        for span in self.spans.values():
            ids[span.id] = Span(span.name, span.kind).id
            run.record(replace(span, id=ids[span.id], parent=ids.get(span.parent)))
