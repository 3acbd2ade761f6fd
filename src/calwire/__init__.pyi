from . import figures as figures
from .analysis.evaluation import evaluate as evaluate
from .core.recording import Recording as Recording
from .core.result import Result as Result
from .core.result import load_result as load_result
from .errors import InputError as InputError
from .inference.pipeline import infer as infer
from .inference.pipeline import spikes as spikes
from .io.readers import load as load
from .io.wiring import load_wiring as load_wiring
from .report.page import write_report as write_report
from .simulation import simulate as simulate
from .study.running import compare as compare

__version__: str
