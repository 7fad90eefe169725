"""How a check and a fix are declared. A rule's module holds its explanation, detection, options and edit."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Concatenate, Generic, Literal

from typing_extensions import ParamSpec, TypeVar

from .complaints import Complaint
from .contents import Contents
from .findings import Finding, Fix, Safety
from .folder import Folder
from .losses import Loss
from .options import Option, options_of
from .shapes import InputShapes
from .target import Target

C = TypeVar("C", bound=Contents, default=Any)
Own = TypeVar("Own", bound=Contents)
OwnOptions = ParamSpec("OwnOptions")
Options = ParamSpec("Options", default=...)
RemedyTopic = Literal["Release and file", "Names", "Tensors", "Graph", "Training state", "Other"]


@dataclass(frozen=True)
class Question:
    """What `diagnose` was asked."""

    target: Target | None = None
    like: Contents | None = None
    like_option: Any = ""  # what opens `like` again, edits and all, as the option of a fix
    inputs: InputShapes = field(default_factory=dict)
    folder: Folder | None = None  # where the checkpoint lies
    reported: bool = False  # the pasted error is a symptom of the check that is being asked
    error: str = ""  # that error, on one line
    subject: str = ""  # the name in that error, if it has one
    complaint: Complaint = field(default_factory=Complaint)  # what that error says of the model


@dataclass(frozen=True)
class Symptom:
    """A framework's own error text, such as `example`.

    `pattern` is searched for with runs of white space folded to one blank. Its group `subject`, if it has one, picks
    among several findings. An error says something about where it was raised: `targets` are tried, in order, when
    the chosen target gives no finding. `means_other_format` marks what the framework says of another one's file.
    """

    pattern: str
    example: str
    targets: tuple[str, ...] = ()
    means_other_format: bool = False
    is_decisive: bool = False  # so telling that, if its check finds something, that is the cause


@dataclass(frozen=True)
class ErrorReader:
    """Reads the texts with one of its `symptoms`, on one line. `unlike-model` then fits what they describe."""

    symptoms: tuple[Symptom, ...]
    read: Callable[[str], Complaint]


def error_reader(*symptoms: Symptom) -> Callable[[Callable[[str], Complaint]], ErrorReader]:
    """Makes an `ErrorReader` of the function below it, for `Format.error_readers`."""
    return lambda read: ErrorReader(symptoms, read)


@dataclass(frozen=True)
class Check(Generic[C]):
    """Looks for one kind of fault, and never edits. Its findings carry its `code`.

    Where it cannot decide, it yields `not_checked`. Findings of one severity are listed, and repaired, in the order of
    their checks: those of a module stay together, behind the checks of other modules whose codes are in `after`.
    """

    code: str
    explanation: str
    detect: Callable[[C, Question], Iterable[Finding]]
    symptoms: tuple[Symptom, ...] = ()
    reads_values: bool = False
    snippet: str = ""  # code that helps with the error even when there is no file
    after: tuple[str, ...] = ()
    replaces_general: bool = False  # a format must say so, to use the code of a check that every format has


def check(
    code: str,
    explanation: str,
    *symptoms: Symptom,
    reads_values: bool = False,
    snippet: str = "",
    after: tuple[str, ...] = (),
    replaces_general: bool = False,
) -> Callable[[Callable[[C, Question], Iterable[Finding]]], Check[C]]:
    """Makes a `Check` of the function below it. In a package of rules, that also registers it."""
    return lambda detect: Check(code, explanation, detect, symptoms, reads_values, snippet, after, replaces_general)


@dataclass(frozen=True)
class Edit(Generic[C]):
    """The result of a fix, with a sentence for each change. An edit with no changes is not recorded.

    `safety` is that of this occurrence, where it is not the remedy's. Tensors and parts that are gone need no entry in
    `losses`, unless there is more to say of them: they are found by comparing the contents. `steps` are other fixes,
    which are still to be applied to `contents` as a part of this one. `carried` are the tensors that are gone, but
    whose values are all in others. `decided` are options that give the same result without the data that it ran on.
    """

    contents: C
    changes: Sequence[str] = ()
    losses: Sequence[Loss] = ()
    safety: Safety | None = None
    steps: Sequence[Fix] = ()
    carried: Collection[str] = ()
    decided: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Remedy(Generic[C, Options]):
    """A fix as it is registered; a `Fix` is one proposed use of it.

    The keyword-only parameters of `edit` are the options, each annotated with its `Help`. The edit reads no more values
    than it must. A remedy with a `state` is a toggle: it has the one option `on`.
    """

    id: str
    title: str
    explanation: str
    safety: Safety
    edit: Callable[Concatenate[C, Options], Edit[C]]
    state: Callable[[C], bool] | None = None
    forecast: Callable[[C], str] | None = None  # what to know beforehand, such as a growth in size
    shortcuts: Callable[[C], Iterable[Fix]] | None = None  # common uses, offered whatever the findings
    suits: Callable[[C], bool] | None = None  # whether these contents have the fix, where not all of a format do
    topic: RemedyTopic = "Other"  # its heading in the widget's list
    after: tuple[str, ...] = ()  # the ids that come before it in menus
    is_abstract: bool = False  # it has no general edit, so only the formats that give it one offer it
    declaration: "Remedy | None" = None  # the remedy that `with_edit` made this one from

    @cached_property
    def options(self) -> tuple[Option, ...]:
        return options_of((self.declaration or self).edit, self.edit)

    def with_edit(
        self, **particulars: Any
    ) -> Callable[[Callable[Concatenate[Own, Options], Edit[Own]]], "Remedy[Own, Options]"]:
        """Makes the function below it this fix as one format does it. `particulars` are fields of its own.

        It may add options of its own, with defaults.
        """
        general = {name: getattr(self, name) for name in ("title", "explanation", "safety", "topic")}
        return lambda edit: Remedy(self.id, edit=edit, declaration=self, **general | particulars)

    def propose(
        self,
        label: str = "",
        note: str = "",
        safety: Safety | None = None,
        /,
        *_: Options.args,
        **options: Options.kwargs,
    ) -> Fix:
        return Fix(self.id, options, safety or self.safety, label or self.title, note)


def remedy(
    id: str, title: str, explanation: str, safety: Safety, **fields: Any
) -> Callable[[Callable[Concatenate[Own, OwnOptions], Edit[Own]]], Remedy[Own, OwnOptions]]:
    """Makes a `Remedy` of the edit below it. In a package of rules, that also registers it."""
    return lambda edit: Remedy(id, title, explanation, safety, edit, **fields)
