from . import figures as figures
from .core.recording import Recording as Recording
from .core.result import Result as Result
from .errors import GuessWarning as GuessWarning
from .errors import InputError as InputError
from .inference.activity import bursts as bursts
from .inference.activity import coactivity as coactivity
from .inference.activity import events as events
from .inference.changes import changes as changes
from .inference.evaluation import evaluate as evaluate
from .inference.evidence import evidence as evidence
from .inference.pairs_to_test import pairs_to_test as pairs_to_test
from .inference.pipeline import infer as infer
from .inference.spikes import spikes as spikes
from .io.readers import load as load
from .io.result_folder import load_result as load_result
from .io.wiring import load_wiring as load_wiring
from .simulation import simulate as simulate
from .workflows.comparison import compare as compare
from .workflows.reporting import write_report as write_report

__version__: str
